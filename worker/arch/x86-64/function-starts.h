/* Finds where functions start without unwind tables: by symbols, and by the code that calls them.
 */
#pragma once

#include "worker/elf/elf-file.h"

/* The starts that the symbols, and the code from `low` until `high`, show in that range: uint64_t,
 * ascending. Some are missing, such as a static function that only a table points to. */
GArray *function_starts_find(const struct elf_file *file, uint64_t low, uint64_t high);
