/* Finds DWARF units by address. It reads each unit's own address ranges, because clang writes no
 * .debug_aranges. */
#pragma once

#include "worker/names/debug-data.h"
#include "worker/names/dwarf-unit.h"
#include "worker/names/symbol-table.h"

/* Borrows its arguments. `debug` has DWARF. `find` is asked for the files of split DWARF. */
struct unit_table *unit_table_new(const struct debug_data *debug,
                                  const struct symbol_table *symbols, debug_file_finder *find,
                                  void *context);
void unit_table_free(struct unit_table *table);
void unit_table_release_pages(const struct unit_table *table);

/* Returns the unit that covers `address`, or NULL. Units live as long as the table, but their DIEs
 * are valid only until the next call. */
struct dwarf_unit *unit_table_find(struct unit_table *table, uint64_t address);

/* Returns the unit for `handle`, the Dwarf_CU of a DIE or an attribute. `referrer` is the unit that
 * refers to that DIE, or NULL. After dwz or link-time optimization the two often differ, and a unit
 * that names no build directory takes the referrer's. */
struct dwarf_unit *unit_table_get(struct unit_table *table, Dwarf_CU *handle,
                                  struct dwarf_unit *referrer);
