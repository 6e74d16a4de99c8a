/* Turns the names that compilers and linkers write into the ones that people wrote. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the symbol that this one is a piece or a copy of: 3 for "foo.part.0.cold". */
size_t symbol_name_stem_length(const char *symbol);

/* Whether link-time optimization renamed a static function to make it global: "foo.lto_priv.0". */
bool symbol_name_was_private(const char *symbol);

/* Without the prefix that glibc gives its internal aliases. */
const char *symbol_name_unprefixed(const char *symbol);

bool symbol_name_is_mangled(const char *symbol);

/* True only for a C++ name that means the same function in every file of a program. */
bool symbol_name_is_external_cpp(const char *symbol);

/* Demangled, without parameters, version or suffixes, and cut at STRING_MAX_BYTES. g_free() it. */
char *symbol_name_readable(const char *symbol);

/* What follows `readable`, the symbol's readable name, in C++: "(int) const". NULL for a symbol
 * that gives no parameters. g_free() it. */
char *symbol_name_signature(const char *symbol, const char *readable);
