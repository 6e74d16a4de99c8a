/*
 * Tells the language of a function that has no DWARF. A name's looks prove nothing, so there must
 * be another sign: its source file, or a symbol that the compiler writes for each module.
 */
#pragma once

#include "worker/names/language-name.h"
#include "worker/names/symbol-table.h"

/* Borrows the files, of which NULL entries are skipped. They are read only once a symbol looks as
 * if it were encoded. */
struct symbol_languages *symbol_languages_new(Elf *const *files, size_t count);
void symbol_languages_free(struct symbol_languages *languages);

/* `is_imported` says that the function's code may be in another file. */
enum source_language symbol_languages_find(struct symbol_languages *languages,
                                           const struct symbol *symbol, bool is_imported);
