#include "worker/names/dwarf-unit.h"

#include <dwarf.h>

#include "worker/names/range-index.h"

#define FOLDED_MAX 64

struct dwarf_unit {
    Dwarf_Die root;
    uint64_t code_start;
    const char *build_directory;
    struct line_header *header;

    struct line_table *lines;
    GArray *functions;  /* a range index; each value is the offset of a function's DIE */
    GHashTable *scopes; /* maps a DIE's offset to the offset of the enclosing DIE */
};

struct dwarf_unit *dwarf_unit_new(Dwarf_Die *root, const struct line_sections *sections,
                                  const char *build_directory, uint64_t code_start)
{
    struct dwarf_unit *unit = g_new0(struct dwarf_unit, 1);
    unit->root = *root;
    unit->code_start = code_start;

    Dwarf_Attribute attribute;
    const char *own_directory = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    unit->build_directory = own_directory ? own_directory : build_directory;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) != 0)
        offset = UINT64_MAX;
    unit->header = line_header_read(sections, offset, unit->build_directory);
    return unit;
}

void dwarf_unit_free(struct dwarf_unit *unit)
{
    line_header_free(unit->header);
    g_clear_pointer(&unit->lines, line_table_free);
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->scopes, g_hash_table_unref);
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

void dwarf_index_code(GArray *index, Dwarf_Die *die, uint64_t code_start)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start >= code_start)
            range_index_add(index, start, end, dwarf_dieoffset(die));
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
            dwarf_index_code(unit->functions, &die, unit->code_start);
        bool needs_scope =
            index_children(unit, &die, depth + 1) || (is_function && lacks_linkage_name(&die));
        if (needs_scope && depth > 0)
            g_hash_table_insert(unit->scopes, GSIZE_TO_POINTER(dwarf_dieoffset(&die)),
                                GSIZE_TO_POINTER(dwarf_dieoffset(parent)));
        any_scoped |= needs_scope;
    } while (dwarf_siblingof(&die, &die) == 0);
    return any_scoped;
}

static void index_entries(struct dwarf_unit *unit)
{
    if (unit->functions)
        return;
    unit->functions = range_index_new();
    unit->scopes = g_hash_table_new(NULL, NULL);
    index_children(unit, &unit->root, 0);
    range_index_sort(unit->functions);
}

static bool function_of(const struct dwarf_unit *unit, const struct range *range, Dwarf_Die *die)
{
    return dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), range->value, die);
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
        if (function_of(unit, candidate, &die) &&
            dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute), &line) == 0 &&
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
    return range && function_of(unit, choose_folded_function(unit, range), function);
}

bool dwarf_unit_scope(struct dwarf_unit *unit, const Dwarf_Die *die, Dwarf_Die *scope)
{
    index_entries(unit);
    Dwarf_Die copy = *die;
    void *offset = g_hash_table_lookup(unit->scopes, GSIZE_TO_POINTER(dwarf_dieoffset(&copy)));
    return offset &&
           dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), GPOINTER_TO_SIZE(offset), scope);
}
