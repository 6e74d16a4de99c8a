/* Names PLT stubs, through which code calls functions in other files. The stubs have no symbols. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/names/symbol-table.h"

/* Borrows both arguments. */
struct plt_table *plt_table_new(const struct elf_file *file, const struct symbol_table *symbols);
void plt_table_free(struct plt_table *table);

/* Finds the bounds of the stub around `address`, and the name of the function that it jumps to. The
 * name is NULL if unknown. */
bool plt_table_find(struct plt_table *table, uint64_t address, struct symbol *stub);
