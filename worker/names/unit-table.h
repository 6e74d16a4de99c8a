/* Finds DWARF units by address. It asks the units themselves, as clang writes no .debug_aranges. */
#pragma once

#include "worker/names/debug-data.h"
#include "worker/names/dwarf-unit.h"

/* Borrows `debug`, which has DWARF. */
struct unit_table *unit_table_new(const struct debug_data *debug);
void unit_table_free(struct unit_table *table);

/* Units last as long as the table. NULL when none covers `address`. */
struct dwarf_unit *unit_table_find(struct unit_table *table, uint64_t address);

/* The unit that an entry or an attribute is in. After dwz or link-time optimization, that is often
 * not the unit that refers to it, `referrer`, which may be NULL. */
struct dwarf_unit *unit_table_get(struct unit_table *table, Dwarf_CU *handle,
                                  const struct dwarf_unit *referrer);
