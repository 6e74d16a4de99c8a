/* Marks the unwind rules of CPython's eval loop, so that the daemon knows which native frames run
 * Python frames. */
#pragma once

#include "worker/arch/arch.h"

/* Returns NULL if the file does not hold the eval loop. */
struct python_rules *python_rules_new(struct elf_file *file);
void python_rules_free(struct python_rules *rules);

/* If `address` is in the eval loop, gives `row` its role. That may shorten the row. */
void python_rules_mark(const struct python_rules *rules, uint64_t address, struct cfi_row *row);
