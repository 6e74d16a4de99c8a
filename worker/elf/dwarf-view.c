/* libdw takes only an ELF file. So it gets a small one whose sections are empty, and libelf's
 * descriptors of those sections are then pointed at the real bytes. */
#include "worker/elf/dwarf-view.h"

#include <stdlib.h>

/* The section after these is for profd alone. */
#define SHOWN_COUNT (DEBUG_SECTION_FRAME + 1)
/* Section 0 is reserved, and section 1 has the names. */
#define NAMES_INDEX 1
#define FIRST_INDEX 2
#define NAME_MAX_BYTES 24

struct view_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_INDEX + SHOWN_COUNT];
    char names[FIRST_INDEX + SHOWN_COUNT][NAME_MAX_BYTES];
};

static struct view_image *image_new(uint16_t machine)
{
    struct view_image *image = g_new0(struct view_image, 1);
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct view_image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(image->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    image->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                .sh_offset = offsetof(struct view_image, names),
                                                .sh_size = sizeof image->names};
    for (unsigned i = FIRST_INDEX; i < FIRST_INDEX + SHOWN_COUNT; i++) {
        g_strlcpy(image->names[i], debug_section_name(i - FIRST_INDEX), NAME_MAX_BYTES);
        image->sections[i] = (Elf64_Shdr){.sh_name = i * NAME_MAX_BYTES, .sh_type = SHT_PROGBITS};
    }
    return image;
}

static bool point_at(Elf_Data *data, const struct byte_cursor *bytes)
{
    if (data) {
        data->d_buf = (void *)bytes->bytes;
        data->d_size = bytes->size;
    }
    return data;
}

struct dwarf_view *dwarf_view_new(const struct byte_cursor sections[DEBUG_SECTION_COUNT],
                                  uint16_t machine)
{
    scoped(dwarf_view) view = g_new0(struct dwarf_view, 1);
    view->image = image_new(machine);
    view->elf = elf_memory((char *)view->image, sizeof *view->image);
    for (unsigned i = 0; i < SHOWN_COUNT; i++) {
        /* Old versions of libdw read the first descriptor, and new versions the second. */
        Elf_Scn *section = elf_getscn(view->elf, FIRST_INDEX + i);
        if (!point_at(elf_getdata(section, NULL), &sections[i]) ||
            !point_at(elf_rawdata(section, NULL), &sections[i]))
            return NULL;
    }
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    if (!view->dwarf)
        return NULL;
    dwarf_new_oom_handler(view->dwarf, abort);
    return g_steal_pointer(&view);
}

void dwarf_view_free(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    g_free(view->image);
    g_free(view);
}
