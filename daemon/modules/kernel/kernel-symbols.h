/* The names of kernel code, as /proc/kallsyms and /proc/modules gave them at one moment. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

struct kernel_symbol {
    const char *name; /* without suffixes such as .cold and .isra.0; lives as long as the table */
    uint64_t start;
    uint64_t size;
};

/* The address of _text, from the first lines of kallsyms alone. 0 when addresses are hidden. */
uint64_t kernel_symbols_text_start(const char *kallsyms_path);

/* Takes about 0.1 s, so call it off the main loop. A missing `modules_path` means no modules. */
struct kernel_symbols *kernel_symbols_load(const char *kallsyms_path, const char *modules_path,
                                           GError **error);
void kernel_symbols_free(struct kernel_symbols *symbols);
DEFINE_SCOPED(kernel_symbols, kernel_symbols_free)

/* False for an address that no symbol is known to hold: it is never blamed on a neighbour. */
bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol);

/* Whether `address` is in the kernel's own text, whose names never change. */
bool kernel_symbols_is_core(const struct kernel_symbols *symbols, uint64_t address);
