/*
 * Finds where functions start without unwind tables, from symbols and from the code that calls
 * them.
 */
#pragma once

#include "worker/elf/elf-file.h"

/* Returns the function starts from `low` up to `high`, as ascending uint64_t. Only the symbols and
 * the code in that range are used, so some starts are missed, such as that of a static function
 * that only a table points to. */
GArray *function_starts_find(const struct elf_file *file, uint64_t low, uint64_t high);

/* Whether the straight-line code at `start` soon grows the stack. */
bool function_starts_has_prologue(const struct elf_file *file, uint64_t start);
