/*
 * Builds a function's name from DWARF, spelled as its demangled symbol would be, so that inlined
 * copies get the same name as the function.
 */
#pragma once

#include "worker/names/language-name.h"
#include "worker/names/unit-table.h"

enum source_language dwarf_name_language(Dwarf_Die *function);

/* Returns the name with its namespaces and classes, or NULL. `unit` is the unit that refers to the
 * function. The caller frees the result. */
char *dwarf_name_of(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die *function);

/* Returns the parameter list of a function of C++ or D, or NULL. `name` is the result of
 * dwarf_name_of(). The caller frees the result. */
char *dwarf_name_signature(Dwarf_Die *function, const char *name);
