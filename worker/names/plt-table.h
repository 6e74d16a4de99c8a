/* Names the stubs through which x86-64 code calls into other files. They have no symbols. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/names/symbol-table.h"

/* Borrows both. */
struct plt_table *plt_table_new(const struct elf_file *file, const struct symbol_table *symbols);
void plt_table_free(struct plt_table *table);

/* The bounds of the stub around `address`, with the symbol that it jumps to: NULL if unknown. */
bool plt_table_find(struct plt_table *table, uint64_t address, struct symbol *stub);
