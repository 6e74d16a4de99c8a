#include "worker/jit/hotspot/vm-structs.h"

#include <glib.h>

/* A JDK lists up to 1,000 fields and 900 types. */
#define ENTRIES_MAX 4096
#define NAME_MAX_BYTES 96

struct vm_structs {
    GHashTable *values;
};

struct table {
    struct process_memory *memory;
    const struct vm_symbols *symbols;
    const char *name;
};

/* The layout of a table's entries is itself exported, one variable for each number. */
static uint64_t read_variable(const struct table *table, const char *suffix)
{
    g_autofree char *name = g_strconcat("gHotSpotVM", table->name, suffix, NULL);
    return process_memory_word(table->memory, vm_symbols_find(table->symbols, name).address);
}

static char *read_name(struct process_memory *memory, uint64_t pointer, char *name)
{
    return process_memory_string(memory, process_memory_word(memory, pointer), name,
                                 NAME_MAX_BYTES);
}

static void read_table(const struct table *table, bool has_fields, GHashTable *values)
{
    struct process_memory *memory = table->memory;
    uint64_t entry = read_variable(table, "s");
    uint64_t stride = read_variable(table, "EntryArrayStride");
    uint64_t type = read_variable(table, "EntryTypeNameOffset");
    uint64_t value = read_variable(table, has_fields ? "EntryOffsetOffset" : "EntrySizeOffset");
    uint64_t field = has_fields ? read_variable(table, "EntryFieldNameOffset") : 0;
    uint64_t is_static = has_fields ? read_variable(table, "EntryIsStaticOffset") : 0;
    uint64_t address = has_fields ? read_variable(table, "EntryAddressOffset") : 0;

    for (int i = 0; i < ENTRIES_MAX && process_memory_word(memory, entry + type);
         i++, entry += stride) {
        char type_name[NAME_MAX_BYTES];
        char field_name[NAME_MAX_BYTES];
        char *name =
            g_strconcat(read_name(memory, entry + type, type_name), has_fields ? "::" : "",
                        has_fields ? read_name(memory, entry + field, field_name) : "", NULL);
        uint64_t at = has_fields && process_memory_int(memory, entry + is_static) ? address : value;
        g_hash_table_insert(values, name,
                            GSIZE_TO_POINTER(process_memory_word(memory, entry + at)));
    }
}

struct vm_structs *vm_structs_read(struct process_memory *memory, const struct vm_symbols *symbols)
{
    struct vm_structs *structs = g_new(struct vm_structs, 1);
    structs->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    read_table(&(struct table){memory, symbols, "Struct"}, true, structs->values);
    read_table(&(struct table){memory, symbols, "Type"}, false, structs->values);
    return structs;
}

void vm_structs_free(struct vm_structs *structs)
{
    g_hash_table_unref(structs->values);
    g_free(structs);
}

bool vm_structs_find(const struct vm_structs *structs, const char *name, uint64_t *value)
{
    void *found = NULL;
    bool is_found = g_hash_table_lookup_extended(structs->values, name, NULL, &found);
    *value = GPOINTER_TO_SIZE(found);
    return is_found;
}
