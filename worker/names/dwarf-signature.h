/*
 * Formats a C++ function's parameter list from the types in DWARF. GCC gives no linkage name to a
 * function that is private to a file, so an inlined copy has no mangled name that would give its
 * parameters.
 */
#pragma once

#include <elfutils/libdw.h>

/* Returns the list as the demangler would print it, but without namespaces and template arguments:
 * "(vector const&) const". Returns NULL for other languages, and if a type has no simple spelling.
 * The caller frees the result. */
char *dwarf_signature_of(Dwarf_Die *declaration);
