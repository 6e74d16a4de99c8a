/* One unit of DWARF, with indexes of its functions and lines that are made on first use. */
#pragma once

#include <elfutils/libdw.h>

#include "worker/names/line-table.h"

/* How deeply entries may nest. Deeper ones are not seen. */
#define DIE_MAX_DEPTH 512

/* Borrows `build_directory`, which serves if the unit names none itself. No code lies below
 * `code_start`: DWARF that says so describes what the linker discarded. */
struct dwarf_unit *dwarf_unit_new(Dwarf_Die *root, const struct line_sections *sections,
                                  const char *build_directory, uint64_t code_start);
void dwarf_unit_free(struct dwarf_unit *unit);

const char *dwarf_unit_build_directory(const struct dwarf_unit *unit);
const char *dwarf_unit_path(struct dwarf_unit *unit, uint64_t file);
const struct line_table *dwarf_unit_lines(struct dwarf_unit *unit);

/* The function whose code covers `address`. */
bool dwarf_unit_function(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *function);

/* The namespace, type or function around `die`. It is known for functions that have no linkage
 * name, and for what is around them. */
bool dwarf_unit_scope(struct dwarf_unit *unit, const Dwarf_Die *die, Dwarf_Die *scope);

/* Adds the code of `die` to a range index, with the offset of `die` as the value. */
void dwarf_index_code(GArray *index, Dwarf_Die *die, uint64_t code_start);
