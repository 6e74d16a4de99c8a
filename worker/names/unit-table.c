#include "worker/names/unit-table.h"

#include "worker/names/range-index.h"

struct unit_table {
    Dwarf *dwarf;
    struct line_sections sections;
    struct line_sections shared_sections;
    uint64_t code_start;
    GArray *ranges;    /* a range index; each value is the offset of a unit's root DIE */
    GHashTable *units; /* Dwarf_CU to struct dwarf_unit */
};

/* Returns the section's bytes. libdw decompressed them in place when it opened the file. */
static struct byte_cursor debug_section(const struct elf_file *file, const char *name)
{
    g_autofree char *old_name = g_strconcat(".z", name + 1, NULL);
    Elf_Scn *section = elf_file_section(file, name);
    const Elf_Data *data = elf_getdata(section ? section : elf_file_section(file, old_name), NULL);
    if (!data || !data->d_buf)
        return (struct byte_cursor){0};
    return (struct byte_cursor){.bytes = data->d_buf, .size = data->d_size};
}

static struct line_sections line_sections_of(const struct elf_file *file)
{
    return (struct line_sections){
        .programs = debug_section(file, ".debug_line"),
        .line_strings = debug_section(file, ".debug_line_str"),
        .strings = debug_section(file, ".debug_str"),
    };
}

static uint64_t lowest_code_address(Elf *elf)
{
    uint64_t lowest = UINT64_MAX;
    GElf_Shdr header;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            lowest = MIN(lowest, header.sh_addr);
    return lowest;
}

static void free_unit(void *unit)
{
    dwarf_unit_free(unit);
}

struct unit_table *unit_table_new(const struct debug_data *debug)
{
    struct unit_table *table = g_new0(struct unit_table, 1);
    table->dwarf = debug->dwarf;
    table->sections = line_sections_of(debug->holder);
    if (debug->shared)
        table->shared_sections = line_sections_of(debug->shared);
    table->code_start = lowest_code_address(debug->holder->elf);
    table->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
    table->ranges = range_index_new();

    /* With split DWARF, the .dwo files are not opened: the skeleton units have the line tables. */
    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    while (dwarf_get_units(table->dwarf, handle, &handle, NULL, NULL, &root, NULL) == 0)
        if (root.addr)
            dwarf_index_code(table->ranges, &root, table->code_start);
    range_index_sort(table->ranges);
    return table;
}

void unit_table_free(struct unit_table *table)
{
    g_hash_table_unref(table->units);
    g_array_unref(table->ranges);
    g_free(table);
}

struct dwarf_unit *unit_table_get(struct unit_table *table, Dwarf_CU *handle,
                                  const struct dwarf_unit *referrer)
{
    struct dwarf_unit *unit = g_hash_table_lookup(table->units, handle);
    Dwarf_Die root;
    if (unit || !dwarf_cu_die(handle, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return unit;

    bool shared = dwarf_cu_getdwarf(handle) != table->dwarf;
    unit =
        dwarf_unit_new(&root, shared ? &table->shared_sections : &table->sections,
                       referrer ? dwarf_unit_build_directory(referrer) : NULL, table->code_start);
    g_hash_table_insert(table->units, handle, unit);
    return unit;
}

struct dwarf_unit *unit_table_find(struct unit_table *table, uint64_t address)
{
    const struct range *range = range_index_find(table->ranges, address);
    Dwarf_Die root;
    if (!range || !dwarf_offdie(table->dwarf, range->value, &root))
        return NULL;
    return unit_table_get(table, root.cu, NULL);
}
