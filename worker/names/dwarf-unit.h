/* One DWARF unit. The indexes of its functions and lines are built on first use. */
#pragma once

#include <elfutils/libdw.h>

#include "worker/names/line-table.h"

/* Entries that are nested deeper than this are ignored. */
#define DIE_MAX_DEPTH 512

/* Borrows `build_directory`, which is used if the unit names none. DWARF for addresses below
 * `code_start` describes code that the linker discarded, and is ignored. */
struct dwarf_unit *dwarf_unit_new(Dwarf_Die *root, const struct line_sections *sections,
                                  const char *build_directory, uint64_t code_start);
void dwarf_unit_free(struct dwarf_unit *unit);

const char *dwarf_unit_build_directory(const struct dwarf_unit *unit);
const char *dwarf_unit_path(struct dwarf_unit *unit, uint64_t file);
const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit);

/* Finds the function whose code covers `address`. */
bool dwarf_unit_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function);

/* Finds the namespace, type or function that encloses `die`. This works only for functions without
 * a linkage name, and for the scopes around them. */
bool dwarf_unit_scope(struct dwarf_unit *unit, const Dwarf_Die *die, Dwarf_Die *scope);

/* Adds the address ranges of `die` to a range index, with the offset of `die` as the value. */
void dwarf_index_code(GArray *index, Dwarf_Die *die, uint64_t code_start);
