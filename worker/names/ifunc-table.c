/*
 * An ifunc's symbol points to its resolver, which returns the address of an implementation. Reading
 * the resolver finds the implementations even in a stripped library, where they have no symbols.
 */
#include "worker/names/ifunc-table.h"

#include <string.h>

#include "worker/arch/arch.h"
#include "worker/names/symbol-name.h"

/* glibc has about a hundred resolvers. */
#define RESOLVERS_MAX 16384
#define NAMES_MAX 8 /* for one implementation */
#define IMPLEMENTATIONS_MAX 65536

struct ifunc_table {
    GHashTable *names; /* maps an implementation's address to a GPtrArray of ifunc names */
};

static void add_name(struct ifunc_table *table, void *address, const char *name)
{
    GPtrArray *names = g_hash_table_lookup(table->names, address);
    if (!names && g_hash_table_size(table->names) < IMPLEMENTATIONS_MAX) {
        names = g_ptr_array_new();
        g_hash_table_insert(table->names, address, names);
    }
    if (names && names->len < NAMES_MAX && !g_ptr_array_find(names, name, NULL))
        g_ptr_array_add(names, (void *)name);
}

static void read_resolver(struct ifunc_table *table, const struct elf_file *file,
                          const struct symbol *resolver)
{
    g_autoptr(GArray) targets = arch_ifunc_list_targets(file, resolver->address, resolver->size);
    for (guint i = 0; i < targets->len; i++)
        add_name(table, GSIZE_TO_POINTER(g_array_index(targets, uint64_t, i)), resolver->name);
}

struct ifunc_table *ifunc_table_new(const struct elf_file *file, const struct symbol_table *symbols)
{
    struct ifunc_table *table = g_new(struct ifunc_table, 1);
    table->names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) resolvers = symbol_table_list_indirect(symbols);
    for (guint i = 0; i < MIN(resolvers->len, RESOLVERS_MAX); i++)
        read_resolver(table, file, &g_array_index(resolvers, struct symbol, i));
    return table;
}

void ifunc_table_free(struct ifunc_table *table)
{
    g_hash_table_unref(table->names);
    g_free(table);
}

static char *between_underscores(const char *symbol)
{
    g_autofree char *readable = symbol_name_readable(symbol);
    return g_strconcat("_", readable + strspn(readable, "_"), "_", NULL);
}

static const char *public_name(const struct ifunc_table *table, struct symbol function)
{
    const GPtrArray *names = g_hash_table_lookup(table->names, GSIZE_TO_POINTER(function.address));
    if (!names)
        return NULL;
    /* If several ifuncs share the code, as memcpy and memmove do, the first name is used.
     * symbol_table_list_indirect() has put the name that a programmer would call first. */
    if (!function.name)
        return names->pdata[0];
    g_autofree char *whole = between_underscores(function.name);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *part = between_underscores(names->pdata[i]);
        if (strstr(whole, part))
            return names->pdata[i];
    }
    return NULL;
}

void ifunc_table_rename(const struct ifunc_table *table, struct symbol *function)
{
    const char *name = public_name(table, *function);
    if (name)
        *function = (struct symbol){name, function->address, function->size, .is_public = true};
}
