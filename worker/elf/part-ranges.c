#include "worker/elf/part-ranges.h"

#include "worker/elf/debug-sections.h"
#include "worker/elf/go-table.h"

#define HEADER_RANGES 3

static enum file_part part_of(const GElf_Shdr *header, const char *name, bool is_go)
{
    if (header->sh_type == SHT_NOBITS || !name)
        return PART_NOTHING;
    enum debug_use use = debug_section_use(name);
    if (use != DEBUG_USE_NONE)
        return use == DEBUG_USE_FRAMES ? PART_CODE : PART_DEBUG;
    if (header->sh_flags & SHF_EXECINSTR)
        return g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt") ? PART_SYMBOLS
                                                                            : PART_CODE;
    /* Go keeps its tables among the program's data. */
    bool is_table = header->sh_type != SHT_PROGBITS || g_str_has_prefix(name, ".eh_frame") ||
                    g_str_has_prefix(name, ".gnu_debug") || g_str_equal(name, ".debug_sup") ||
                    (is_go && header->sh_flags & SHF_ALLOC);
    return is_table ? PART_SYMBOLS : PART_NOTHING;
}

static void add(GArray *ranges, uint64_t offset, uint64_t size, enum file_part part)
{
    struct part_range range = {offset, size, part};
    if (size && part != PART_NOTHING)
        g_array_append_val(ranges, range);
}

GArray *part_ranges_list(const struct elf_file *file)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct part_range));
    const GElf_Ehdr *elf = &file->header;
    if (elf->e_shnum == 0 || elf->e_shnum > PART_RANGES_MAX - HEADER_RANGES) {
        add(ranges, 0, UINT64_MAX, PART_SYMBOLS);
        return ranges;
    }

    add(ranges, 0, sizeof *elf, PART_SYMBOLS);
    add(ranges, elf->e_phoff, elf->e_phnum * sizeof(GElf_Phdr), PART_SYMBOLS);
    add(ranges, elf->e_shoff, elf->e_shnum * sizeof(GElf_Shdr), PART_SYMBOLS);
    bool is_go = go_table_is_expected(file);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header))
            add(ranges, header.sh_offset, header.sh_size,
                part_of(&header, elf_file_section_name(file, section), is_go));
    return ranges;
}
