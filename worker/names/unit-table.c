#include "worker/names/unit-table.h"

#include "worker/names/range-index.h"

/* The limit on the copies of .dwo files that one table keeps, apart from the latest. */
#define COPIES_MAX_BYTES (8u << 20)

struct unit_table {
    const struct debug_data *debug;
    const struct symbol_table *symbols;
    struct split_dwarf *split;
    uint64_t code_start;
    GArray *ranges;    /* a range index; each value is the offset of a unit's root DIE */
    GHashTable *units; /* Dwarf_CU to struct dwarf_unit */
    GQueue copies;     /* the units that hold a copy of a .dwo file, oldest first */
    uint64_t copied_bytes;
};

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

struct unit_table *unit_table_new(const struct debug_data *debug,
                                  const struct symbol_table *symbols, debug_file_finder *find,
                                  void *context)
{
    struct unit_table *table = g_new0(struct unit_table, 1);
    table->debug = debug;
    table->symbols = symbols;
    table->split = split_dwarf_new(debug, find, context);
    table->code_start = lowest_code_address(debug->holder->elf);
    table->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
    table->ranges = range_index_new();

    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    while (dwarf_get_units(debug->main.view->dwarf, handle, &handle, NULL, NULL, &root, NULL) == 0)
        if (root.addr)
            dwarf_index_code(table->ranges, (struct die_ranges){.die = &root}, table->code_start);
    range_index_sort(table->ranges);
    return table;
}

void unit_table_free(struct unit_table *table)
{
    g_queue_clear(&table->copies);
    g_hash_table_unref(table->units);
    split_dwarf_free(table->split);
    g_array_unref(table->ranges);
    g_free(table);
}

void unit_table_release_pages(const struct unit_table *table)
{
    split_dwarf_release_pages(table->split);
}

static bool holds(const struct dwarf_data *data, Dwarf_CU *handle)
{
    return data->view && data->view->dwarf == dwarf_cu_getdwarf(handle);
}

struct dwarf_unit *unit_table_get(struct unit_table *table, Dwarf_CU *handle,
                                  struct dwarf_unit *referrer)
{
    const struct debug_data *debug = table->debug;
    const struct dwarf_data *data = holds(&debug->main, handle) ? &debug->main : &debug->shared;
    if (!holds(data, handle)) {
        const struct split_unit *split = referrer ? dwarf_unit_split(referrer) : NULL;
        return split && split->root.cu == handle ? referrer : NULL;
    }
    struct dwarf_unit *unit = g_hash_table_lookup(table->units, handle);
    Dwarf_Die root;
    if (unit || !dwarf_cu_die(handle, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return unit;

    const struct byte_cursor *bytes = data->sections->bytes;
    struct line_sections sections = {bytes[DEBUG_SECTION_LINE], bytes[DEBUG_SECTION_LINE_STR],
                                     bytes[DEBUG_SECTION_STR]};
    unit = dwarf_unit_new(&root, &sections, referrer ? dwarf_unit_build_directory(referrer) : NULL,
                          table->code_start,
                          split_dwarf_is_skeleton(&root) ? DEBUG_INFO_NOT_READ : debug->present);
    g_hash_table_insert(table->units, handle, unit);
    return unit;
}

/* GCC leaves the sizes of code out of a unit's id, so an edited source file can keep the id. The
 * functions in the old .dwo file then have other bounds than their symbols. */
static bool agrees_with_symbols(const struct unit_table *table, struct dwarf_unit *unit)
{
    const GArray *functions = dwarf_unit_functions(unit);
    for (guint i = 0; i < functions->len; i++) {
        const struct range *function = &g_array_index(functions, struct range, i);
        if (symbol_table_contradicts(table->symbols, function->start, function->size))
            return false;
    }
    return functions->len > 0;
}

static void load_split(struct unit_table *table, struct dwarf_unit *unit, Dwarf_Die *skeleton)
{
    while (table->copied_bytes > COPIES_MAX_BYTES) {
        struct dwarf_unit *oldest = g_queue_pop_head(&table->copies);
        table->copied_bytes -= dwarf_unit_split(oldest)->heap_bytes;
        dwarf_unit_set_split(oldest, NULL, DEBUG_INFO_NOT_READ);
    }

    struct split_search search = {.skeleton = skeleton};
    for (struct split_unit *split; (split = split_dwarf_next_unit(table->split, &search));) {
        dwarf_unit_set_split(unit, split, DEBUG_INFO_PRESENT);
        if (agrees_with_symbols(table, unit)) {
            table->copied_bytes += split->heap_bytes;
            if (split->heap_bytes)
                g_queue_push_tail(&table->copies, unit);
            return;
        }
        search.missing = DEBUG_INFO_INLINES_STALE;
    }
    /* With -fsplit-dwarf-inlining, the skeleton has the inlined calls too. */
    dwarf_unit_set_split(unit, NULL,
                         dwarf_haschildren(skeleton) > 0 ? DEBUG_INFO_PRESENT : search.missing);
}

struct dwarf_unit *unit_table_find(struct unit_table *table, uint64_t address)
{
    const struct range *range = range_index_find(table->ranges, address);
    Dwarf_Die root;
    if (!range || !dwarf_offdie(table->debug->main.view->dwarf, range->value, &root))
        return NULL;
    struct dwarf_unit *unit = unit_table_get(table, root.cu, NULL);
    if (unit && dwarf_unit_debug_info(unit) == DEBUG_INFO_NOT_READ)
        load_split(table, unit, &root);
    return unit;
}
