/* Turns the symbol names that compilers and linkers write into the names in the source code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The C++ demangler takes about 200 bytes of stack for each byte of a name. */
#define MANGLED_MAX_BYTES 32768

/* The stem is the name of the function that this symbol is a part or a copy of. For
 * "foo.part.0.cold" it is "foo", so this returns 3. */
size_t symbol_name_stem_length(const char *symbol);

/* Returns the stem, also without what link-time optimization or glibc has added, and cut at
 * STRING_MAX_BYTES. The caller frees the result. */
char *symbol_name_stem(const char *symbol);

/* Whether link-time optimization renamed a static function to make it global: "foo.lto_priv.0". */
bool symbol_name_was_private(const char *symbol);

/* Skips "__GI_", the prefix that glibc gives its internal aliases. */
const char *symbol_name_unprefixed(const char *symbol);

bool symbol_name_is_mangled(const char *symbol);

/* True only for a C++ name that means the same function in every file of a program. */
bool symbol_name_is_external_cpp(const char *symbol);

/* Returns the demangled name, without parameters, version or suffixes, and cut at STRING_MAX_BYTES.
 * The caller frees the result. */
char *symbol_name_readable(const char *symbol);

/* Returns the parameter list of a C++ symbol, such as "(int) const", or NULL if the symbol has
 * none. `readable` is the result of symbol_name_readable(). The caller frees the result. */
char *symbol_name_signature(const char *symbol, const char *readable);
