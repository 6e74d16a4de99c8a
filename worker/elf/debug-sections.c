#include "worker/elf/debug-sections.h"

#include <stdlib.h>
#include <string.h>

#define OLD_PREFIX ".zdebug_"
/* A .zdebug section starts with "ZLIB" and its decompressed size, in big-endian order. */
#define OLD_SIZE_OFFSET 4

/* Returns "line" for .debug_line and .zdebug_line, and NULL for a section that is not DWARF. */
static const char *short_name(const char *name)
{
    bool is_dwarf =
        name && (g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, OLD_PREFIX));
    return is_dwarf ? strchr(name, '_') + 1 : NULL;
}

enum debug_use debug_section_use(const char *name)
{
    static const char *const for_lines[] = {
        "info",        "types", "abbrev", "line",     "line_str", "str",
        "str_offsets", "addr",  "ranges", "rnglists", NULL,
    };
    name = short_name(name);
    if (name && g_str_equal(name, "frame"))
        return DEBUG_USE_FRAMES;
    return name && g_strv_contains(for_lines, name) ? DEBUG_USE_LINES : DEBUG_USE_NONE;
}

static uint64_t inflated_bytes(Elf_Scn *section, const char *name)
{
    GElf_Chdr compression;
    if (gelf_getchdr(section, &compression))
        return compression.ch_size;
    const Elf_Data *data = g_str_has_prefix(name, OLD_PREFIX) ? elf_rawdata(section, NULL) : NULL;
    uint64_t size = 0;
    if (data && data->d_buf && data->d_size >= OLD_SIZE_OFFSET + sizeof size)
        memcpy(&size, (const char *)data->d_buf + OLD_SIZE_OFFSET, sizeof size);
    return GUINT64_FROM_BE(size);
}

uint64_t debug_sections_inflated_bytes(const struct elf_file *file, enum debug_use use)
{
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = elf_file_section_name(file, section);
        if (debug_section_use(name) == use &&
            __builtin_add_overflow(total, inflated_bytes(section, name), &total))
            return UINT64_MAX;
    }
    return total;
}

Dwarf *debug_sections_open(const struct elf_file *file, enum debug_use use)
{
    /* Hides the debug sections that `use` does not need: libdw skips those marked SHT_NOBITS. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = elf_file_section_name(file, section);
        GElf_Shdr header;
        if (short_name(name) && debug_section_use(name) != use && gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }

    /* This trial allocation aborts if the decompressed sections do not fit in memory. libdw would
     * silently leave out a section for which it has no memory. */
    g_free(g_malloc(debug_sections_inflated_bytes(file, use)));
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, abort);
    return dwarf;
}
