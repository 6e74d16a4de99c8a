#include "worker/names/dwarf-frames.h"

#include <dwarf.h>

#include "worker/names/dwarf-name.h"

/* One address being resolved. */
struct lookup {
    struct unit_table *units;
    struct dwarf_unit *unit;
    uint64_t address;
};

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(die_attribute(die, name, &attribute), &number) == 0 ? number : 0;
}

/* A file number refers to the file list of the unit that holds the attribute. */
static const char *path_of(const struct lookup *lookup, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    if (dwarf_formudata(die_attribute(die, name, &attribute), &file) != 0)
        return NULL;
    struct dwarf_unit *home = unit_table_get(lookup->units, attribute.cu, lookup->unit);
    return home ? dwarf_unit_path(home, file) : NULL;
}

static const char *name_of(const struct lookup *lookup, Dwarf_Die *function,
                           struct frame_list *list)
{
    char *name = dwarf_name_of(lookup->units, lookup->unit, function);
    g_ptr_array_add(list->names, name);
    return name;
}

static const char *signature_of(Dwarf_Die *function, const char *name, struct frame_list *list)
{
    char *signature = name ? dwarf_name_signature(function, name) : NULL;
    g_ptr_array_add(list->names, signature);
    return signature;
}

bool dwarf_frames_identify(struct unit_table *units, uint64_t address, struct frame_list *list)
{
    struct lookup lookup = {units, unit_table_find(units, address), address};
    Dwarf_Die function;
    if (!lookup.unit || !dwarf_unit_function(lookup.unit, address, &function))
        return false;
    struct die_ranges code = dwarf_unit_ranges(lookup.unit, &function);
    if (!die_ranges_next(&code))
        return false;
    list->frames[0].name = name_of(&lookup, &function, list);
    list->frames[0].signature = signature_of(&function, list->frames[0].name, list);
    list->frames[0].address = code.start;
    list->frames[0].size = code.end - code.start;
    return true;
}

const char *dwarf_frames_symbol_at(struct unit_table *units, uint64_t address)
{
    struct dwarf_unit *unit = unit_table_find(units, address);
    Dwarf_Die function;
    if (!unit || !dwarf_unit_function(unit, address, &function))
        return NULL;
    return die_string(&function, DW_AT_linkage_name) ?: die_string(&function, DW_AT_name);
}

enum source_language dwarf_frames_language_at(struct unit_table *units, uint64_t address)
{
    struct dwarf_unit *unit = unit_table_find(units, address);
    Dwarf_Die function;
    return unit && dwarf_unit_function(unit, address, &function) ? dwarf_name_language(&function)
                                                                 : SOURCE_UNKNOWN;
}

/* Sets where the function is defined. Only its entry address is used, so that all addresses of the
 * function get the same answer. */
static void add_definition(struct unit_table *units, struct read_frame *frame)
{
    struct lookup lookup = {units, unit_table_find(units, frame->address), frame->address};
    if (!lookup.unit)
        return;

    Dwarf_Die function;
    if (dwarf_unit_function(lookup.unit, frame->address, &function)) {
        frame->function_file = path_of(&lookup, &function, DW_AT_decl_file);
        frame->function_line = number_of(&function, DW_AT_decl_line);
    }
    if (!frame->function_file || !frame->function_line) {
        const struct line_row *row =
            line_table_entry(dwarf_unit_lines(lookup.unit), frame->address);
        if (row) {
            frame->function_file = dwarf_unit_path(lookup.unit, row->file);
            frame->function_line = row->line;
        }
    }
    frame->debug_info = dwarf_unit_debug_info(lookup.unit);
}

static bool covers(const struct lookup *lookup, Dwarf_Die *die)
{
    for (struct die_ranges code = dwarf_unit_ranges(lookup->unit, die); die_ranges_next(&code);)
        if (lookup->address >= code.start && lookup->address < code.end)
            return true;
    return false;
}

/* Finds the outermost inlined call inside `scope` that covers the address. */
static bool find_call(const struct lookup *lookup, Dwarf_Die *scope, unsigned depth,
                      Dwarf_Die *call)
{
    Dwarf_Die die;
    if (depth >= DIE_MAX_DEPTH || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && covers(lookup, &die)) {
            *call = die;
            return true;
        }
        /* A block's own address ranges are ignored, because GCC leaves some of the block's code out
         * of them. */
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
            find_call(lookup, &die, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const void *name_attribute(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return die_attribute(die, DW_AT_name, &attribute) ? attribute.valp : NULL;
}

/* Whether `call` is a part of `caller` that GCC split off, as foo.part.0, and then inlined back. In
 * DWARF, that looks like a recursive call made from the exact place where foo is declared. */
static bool is_own_part(Dwarf_Die *caller, Dwarf_Die *call)
{
    if (name_attribute(caller) != name_attribute(call))
        return false;
    uint32_t line = number_of(call, DW_AT_call_line);
    return !line || (line == number_of(call, DW_AT_decl_line) &&
                     number_of(call, DW_AT_call_column) == number_of(call, DW_AT_decl_column));
}

/* Appends the inlined frames. Returns false if it stops before the innermost one; the address's
 * line then belongs to none of the listed frames. */
static bool add_calls(const struct lookup *lookup, Dwarf_Die scope, struct frame_list *list)
{
    for (Dwarf_Die call; find_call(lookup, &scope, 0, &call); scope = call) {
        if (is_own_part(&scope, &call))
            continue;
        struct read_frame *caller = &list->frames[list->count - 1];
        caller->file = path_of(lookup, &call, DW_AT_call_file);
        caller->line = number_of(&call, DW_AT_call_line);

        const char *name = name_of(lookup, &call, list);
        if (!name || list->count == INLINE_MAX_DEPTH)
            return false;
        list->frames[list->count++] = (struct read_frame){
            .name = name,
            .signature = signature_of(&call, name, list),
            .function_file = path_of(lookup, &call, DW_AT_decl_file),
            .function_line = number_of(&call, DW_AT_decl_line),
            .debug_info = DEBUG_INFO_PRESENT,
        };
    }
    return true;
}

bool dwarf_frames_add(struct unit_table *units, uint64_t address, struct frame_list *list)
{
    add_definition(units, &list->frames[0]);

    struct lookup lookup = {units, unit_table_find(units, address), address};
    Dwarf_Die function;
    if (!lookup.unit)
        return false;
    if (dwarf_unit_function(lookup.unit, address, &function) && !add_calls(&lookup, function, list))
        return true;

    const struct line_row *row = line_table_find(dwarf_unit_lines(lookup.unit), address);
    struct read_frame *leaf = &list->frames[list->count - 1];
    leaf->file = row ? dwarf_unit_path(lookup.unit, row->file) : NULL;
    leaf->line = row ? row->line : 0;
    return true;
}
