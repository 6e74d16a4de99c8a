/*
 * Maps the implementations of indirect functions (ifuncs) to their public names. For example, libc
 * has many implementations of memcpy.
 */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/names/symbol-table.h"

/* Borrows the names in `symbols`. */
struct ifunc_table *ifunc_table_new(const struct elf_file *file,
                                    const struct symbol_table *symbols);
void ifunc_table_free(struct ifunc_table *table);

/* If `function` implements an ifunc, gives it the ifunc's name. That is done only if it has no
 * name, or its name contains the ifunc's, as __strlen_avx2 does. */
void ifunc_table_rename(const struct ifunc_table *table, struct symbol *function);
