#include "worker/jit/symbols.h"

#include <glib.h>

struct vm_symbols {
    Profd__JitSymbols *list; /* NULL if it is malformed */
    uint64_t file_address;
};

struct vm_symbols *vm_symbols_new(const Profd__JitStart *start)
{
    struct vm_symbols *symbols = g_new(struct vm_symbols, 1);
    symbols->list = profd__jit_symbols__unpack(NULL, start->symbols.len, start->symbols.data);
    symbols->file_address = start->file_address;
    return symbols;
}

void vm_symbols_free(struct vm_symbols *symbols)
{
    profd__jit_symbols__free_unpacked(symbols->list, NULL);
    g_free(symbols);
}

struct vm_symbol vm_symbols_find(const struct vm_symbols *symbols, const char *name)
{
    const Profd__JitSymbols *list = symbols->list;
    struct vm_symbol found = {0};
    size_t count = list ? MIN(list->n_names, MIN(list->n_addresses, list->n_sizes)) : 0;
    for (size_t i = 0; i < count; i++)
        if (g_str_has_prefix(list->names[i], name) &&
            (!found.address || g_str_equal(list->names[i], name)))
            found = (struct vm_symbol){symbols->file_address + list->addresses[i], list->sizes[i]};
    return found;
}
