/* The implementations that a file's indirect functions choose among, such as libc's many memcpy. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/names/symbol-table.h"

/* Borrows the names in `symbols`. */
struct ifunc_table *ifunc_table_new(const struct elf_file *file,
                                    const struct symbol_table *symbols);
void ifunc_table_free(struct ifunc_table *table);

/* Gives `function` the name of the indirect function that it implements, if it has no name or one
 * made from that (__strlen_avx2). */
void ifunc_table_rename(const struct ifunc_table *table, struct symbol *function);
