/* Spells a C++ function's parameters from their types in DWARF. GCC gives no linkage name to a
 * function that is private to a file, so an inlined copy has no symbol to take them from. */
#pragma once

#include <elfutils/libdw.h>

/* As the demangler would, but without namespaces and template arguments: "(vector const&) const".
 * NULL in other languages, and for a type that has no simple spelling. g_free() it. */
char *dwarf_signature_of(Dwarf_Die *declaration);
