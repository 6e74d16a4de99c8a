/* Names a function in DWARF as its symbol would read, so that inlined copies go by the same name.
 */
#pragma once

#include "worker/names/unit-table.h"

/* With its namespaces and classes, or NULL. `unit` is where it is used. g_free() it. */
char *dwarf_name_of(struct unit_table *units, const struct dwarf_unit *unit, Dwarf_Die *function);

/* The parameters of the C++ function that dwarf_name_of() called `name`, or NULL. g_free() it. */
char *dwarf_name_signature(Dwarf_Die *function, const char *name);
