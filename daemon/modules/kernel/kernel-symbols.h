/* The names of kernel code, as /proc/kallsyms and /proc/modules gave them at one moment. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

struct kernel_symbol {
    /* The name has no suffix such as .cold or .isra.0, and lives as long as the table. */
    const char *name;
    uint64_t start;
    uint64_t size;
};

/* Returns the address of _text, or 0 if addresses are hidden. Reads only the first lines of
 * kallsyms. */
uint64_t kernel_symbols_text_start(const char *kallsyms_path);

/* Takes about 0.1 s, so call it in the blocking pool. A missing `modules_path` means no modules. */
struct kernel_symbols *kernel_symbols_load(const char *kallsyms_path, const char *modules_path,
                                           GError **error);
void kernel_symbols_free(struct kernel_symbols *symbols);
DEFINE_SCOPED(kernel_symbols, kernel_symbols_free)

/* Returns false if no symbol is known to hold the address. A nearby symbol is never guessed. */
bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol);

/* True if `address` is in the kernel's core text, whose names never change. */
bool kernel_symbols_is_core(const struct kernel_symbols *symbols, uint64_t address);
