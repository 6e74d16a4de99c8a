/* Finds DWARF units by address. It reads each unit's own address ranges, because clang writes no
 * .debug_aranges. */
#pragma once

#include "worker/names/debug-data.h"
#include "worker/names/dwarf-unit.h"

/* Borrows `debug`, which has DWARF. */
struct unit_table *unit_table_new(const struct debug_data *debug);
void unit_table_free(struct unit_table *table);

/* Returns the unit that covers `address`, or NULL. Units live as long as the table. */
struct dwarf_unit *unit_table_find(struct unit_table *table, uint64_t address);

/* Returns the unit for `handle`, the Dwarf_CU of a DIE or an attribute. `referrer` is the unit that
 * refers to that DIE, or NULL. After dwz or link-time optimization the two often differ, and a unit
 * that names no build directory takes the referrer's. */
struct dwarf_unit *unit_table_get(struct unit_table *table, Dwarf_CU *handle,
                                  const struct dwarf_unit *referrer);
