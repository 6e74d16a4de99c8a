/* One DWARF unit. The indexes of its functions and lines are built on first use. */
#pragma once

#include "worker/names/line-table.h"
#include "worker/names/split-dwarf.h"

/* Entries that are nested deeper than this are ignored. */
#define DIE_MAX_DEPTH 512

/* Borrows `build_directory`, which is used if the unit names none. DWARF for addresses below
 * `code_start` describes code that the linker discarded, and is ignored. */
struct dwarf_unit *dwarf_unit_new(Dwarf_Die *root, const struct line_sections *sections,
                                  const char *build_directory, uint64_t code_start,
                                  enum debug_info debug_info);
void dwarf_unit_free(struct dwarf_unit *unit);

/* Gives a skeleton its entries, or takes them away if `split` is NULL. Takes ownership of `split`,
 * and frees the previous one with all of its DIEs. */
void dwarf_unit_set_split(struct dwarf_unit *unit, struct split_unit *split,
                          enum debug_info debug_info);
const struct split_unit *dwarf_unit_split(const struct dwarf_unit *unit);

/* What to report for the unit's functions. */
enum debug_info dwarf_unit_debug_info(const struct dwarf_unit *unit);

const char *dwarf_unit_build_directory(const struct dwarf_unit *unit);
const char *dwarf_unit_path(struct dwarf_unit *unit, uint64_t file);
const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit);

/* Returns a range index of the functions' code. */
const GArray *dwarf_unit_functions(struct dwarf_unit *unit);

/* Finds the function whose code covers `address`. */
bool dwarf_unit_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function);

/* Finds the namespace, type or function that encloses `die`. This works only for functions without
 * a linkage name, and for the scopes around them. */
bool dwarf_unit_scope(struct dwarf_unit *unit, const Dwarf_Die *die, Dwarf_Die *scope);

/* Starts to iterate over the code of one of the unit's entries. */
struct die_ranges dwarf_unit_ranges(const struct dwarf_unit *unit, Dwarf_Die *die);

/* Adds the ranges to a range index, with the offset of their DIE as the value. */
void dwarf_index_code(GArray *index, struct die_ranges ranges, uint64_t code_start);
