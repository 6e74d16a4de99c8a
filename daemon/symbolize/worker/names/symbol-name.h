/* Turns the names that compilers and linkers write into the ones that people wrote. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the symbol that this one is a piece or a copy of: 3 for "foo.part.0.cold". */
size_t symbol_name_stem_length(const char *symbol);

/* Without the prefix that glibc gives its internal aliases. */
const char *symbol_name_unprefixed(const char *symbol);

bool symbol_name_is_mangled(const char *symbol);

/* Demangled, without parameters, version or suffixes, and cut at STRING_MAX_BYTES. g_free() it. */
char *symbol_name_readable(const char *symbol);
