#include "worker/names/dwarf-unit.h"

#include <dwarf.h>

#include "worker/names/range-index.h"

#define FOLDED_MAX 64

struct dwarf_unit {
    Dwarf_Die root;
    struct split_unit *split; /* if it is set, it has the entries, and `root` is its skeleton */
    enum debug_info debug_info;
    uint64_t code_start;
    const char *build_directory;
    struct line_header *header;

    struct line_table *lines;
    GArray *functions;  /* a range index; each value is the offset of a function's DIE */
    GHashTable *scopes; /* maps a DIE's offset to the offset of the enclosing DIE */
};

struct dwarf_unit *dwarf_unit_new(Dwarf_Die *root, const struct line_sections *sections,
                                  const char *build_directory, uint64_t code_start,
                                  enum debug_info debug_info)
{
    struct dwarf_unit *unit = g_new0(struct dwarf_unit, 1);
    unit->root = *root;
    unit->code_start = code_start;
    unit->debug_info = debug_info;

    Dwarf_Attribute attribute;
    const char *own_directory = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    unit->build_directory = own_directory ? own_directory : build_directory;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) != 0)
        offset = UINT64_MAX;
    unit->header = line_header_read(sections, offset, unit->build_directory);
    return unit;
}

void dwarf_unit_set_split(struct dwarf_unit *unit, struct split_unit *split,
                          enum debug_info debug_info)
{
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->scopes, g_hash_table_unref);
    g_clear_pointer(&unit->split, split_unit_free);
    unit->split = split;
    unit->debug_info = debug_info;
}

const struct split_unit *dwarf_unit_split(const struct dwarf_unit *unit)
{
    return unit->split;
}

enum debug_info dwarf_unit_debug_info(const struct dwarf_unit *unit)
{
    return unit->debug_info;
}

void dwarf_unit_free(struct dwarf_unit *unit)
{
    line_header_free(unit->header);
    g_clear_pointer(&unit->lines, line_table_free);
    dwarf_unit_set_split(unit, NULL, DEBUG_INFO_ABSENT);
    g_free(unit);
}

const char *dwarf_unit_build_directory(const struct dwarf_unit *unit)
{
    return unit->build_directory;
}

const char *dwarf_unit_path(struct dwarf_unit *unit, uint64_t file)
{
    return line_header_path(unit->header, file);
}

const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit)
{
    if (!unit->lines)
        unit->lines = line_table_read(unit->header, unit->code_start);
    return unit->lines;
}

struct die_ranges dwarf_unit_ranges(const struct dwarf_unit *unit, Dwarf_Die *die)
{
    return (struct die_ranges){.die = die, .base = unit->split ? &unit->split->base : NULL};
}

void dwarf_index_code(GArray *index, struct die_ranges ranges, uint64_t code_start)
{
    while (die_ranges_next(&ranges))
        if (ranges.start >= code_start)
            range_index_add(index, ranges.start, ranges.end, dwarf_dieoffset(ranges.die));
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static bool lacks_linkage_name(Dwarf_Die *function)
{
    return dwarf_hasattr(function, DW_AT_name) && !dwarf_hasattr(function, DW_AT_linkage_name) &&
           !dwarf_hasattr(function, DW_AT_MIPS_linkage_name);
}

/* Fills both `functions` and `scopes`. Returns whether `parent` contains a function without a
 * linkage name. Only such functions, and the DIEs around them, go in `scopes`. */
static bool index_children(struct dwarf_unit *unit, Dwarf_Die *parent, unsigned depth)
{
    bool any_scoped = false;
    Dwarf_Die die;
    if (depth >= DIE_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (!may_hold_functions(tag))
            continue;
        bool is_function = tag == DW_TAG_subprogram;
        if (is_function)
            dwarf_index_code(unit->functions, dwarf_unit_ranges(unit, &die), unit->code_start);
        bool needs_scope =
            index_children(unit, &die, depth + 1) || (is_function && lacks_linkage_name(&die));
        if (needs_scope && depth > 0)
            g_hash_table_insert(unit->scopes, GSIZE_TO_POINTER(dwarf_dieoffset(&die)),
                                GSIZE_TO_POINTER(dwarf_dieoffset(parent)));
        any_scoped |= needs_scope;
    } while (dwarf_siblingof(&die, &die) == 0);
    return any_scoped;
}

static Dwarf_Die root_of_entries(const struct dwarf_unit *unit)
{
    return unit->split ? unit->split->root : unit->root;
}

static bool entry_at(const struct dwarf_unit *unit, Dwarf_Off offset, Dwarf_Die *die)
{
    return dwarf_offdie(dwarf_cu_getdwarf(root_of_entries(unit).cu), offset, die);
}

static void index_entries(struct dwarf_unit *unit)
{
    if (unit->functions)
        return;
    unit->functions = range_index_new();
    unit->scopes = g_hash_table_new(NULL, NULL);
    Dwarf_Die root = root_of_entries(unit);
    index_children(unit, &root, 0);
    range_index_sort(unit->functions);
}

const GArray *dwarf_unit_functions(struct dwarf_unit *unit)
{
    index_entries(unit);
    return unit->functions;
}

/* When gold folds identical functions into one, DWARF describes all of them at the same address,
 * but the line table has the lines of only one function. This returns that function: the one
 * declared last at or before the line of the entry address. */
static const struct range *choose_folded_function(struct dwarf_unit *unit, const struct range *last)
{
    const struct range *first = last;
    while (first > &g_array_index(unit->functions, struct range, 0) && last - first < FOLDED_MAX &&
           first[-1].start == last->start && first[-1].size == last->size)
        first--;
    const struct line_row *row =
        first == last ? NULL : line_table_entry(dwarf_unit_lines(unit), last->start);

    const struct range *chosen = last;
    Dwarf_Word chosen_line = 0;
    for (const struct range *candidate = first; row && candidate <= last; candidate++) {
        Dwarf_Die die;
        Dwarf_Attribute attribute;
        Dwarf_Word line;
        if (entry_at(unit, candidate->value, &die) &&
            dwarf_formudata(die_attribute(&die, DW_AT_decl_line, &attribute), &line) == 0 &&
            line <= row->line && line >= chosen_line) {
            chosen = candidate;
            chosen_line = line;
        }
    }
    return chosen;
}

bool dwarf_unit_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function)
{
    index_entries(unit);
    const struct range *range = range_index_find(unit->functions, address);
    return range && entry_at(unit, choose_folded_function(unit, range)->value, function);
}

bool dwarf_unit_scope(struct dwarf_unit *unit, const Dwarf_Die *die, Dwarf_Die *scope)
{
    index_entries(unit);
    Dwarf_Die copy = *die;
    void *offset = g_hash_table_lookup(unit->scopes, GSIZE_TO_POINTER(dwarf_dieoffset(&copy)));
    return offset && entry_at(unit, GPOINTER_TO_SIZE(offset), scope);
}
