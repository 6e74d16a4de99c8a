/*
 * Decodes the symbols of Fortran, Ada, OCaml, Pascal and D. symbol-name.h has C++ and Rust.
 *
 * The symbols of the first three are also ordinary names in C, such as foo__bar. So they are
 * decoded only if the caller knows the language.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum source_language {
    SOURCE_UNKNOWN,
    SOURCE_C, /* or C++ */
    SOURCE_FORTRAN,
    SOURCE_ADA,
    SOURCE_OCAML,
    SOURCE_D,
};

/* Each has at most STRING_MAX_BYTES, or is NULL. */
struct language_name {
    char *name;
    char *signature;
};

/* `name` is NULL if the symbol is not an encoded name of that language. */
struct language_name language_name_decode(const char *symbol, enum source_language language);
void language_name_clear(struct language_name *decoded);
#define scoped_language_name __attribute__((cleanup(language_name_clear))) struct language_name

/* Whether the symbol looks like GNU Fortran's for a module's procedure: "__solver_MOD_relax". */
bool language_name_is_in_fortran_module(const char *symbol);

/* Returns the length of "camlFoo__" or "camlFoo." in a symbol that looks like OCaml's, or 0. */
size_t language_name_ocaml_prefix_length(const char *symbol);
