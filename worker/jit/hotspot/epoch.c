#include "worker/jit/hotspot/epoch.h"

#include <glib.h>

/* A JVM has about 200 performance counters. */
#define PERFORMANCE_COUNTERS_MAX 2048

/* Returns 0 under -XX:-UsePerfData. */
static uint64_t find_unloaded_classes(const struct jvm *jvm)
{
    uint64_t prologue = JVM_WORD(jvm, 0, counters);
    if (!prologue)
        return 0;
    int count = MIN(JVM_INT(jvm, prologue, counters_count), PERFORMANCE_COUNTERS_MAX);
    uint64_t entry = prologue + JVM_INT(jvm, prologue, counters_first);
    for (int i = 0; i < count; i++, entry += JVM_INT(jvm, entry, counter_size)) {
        char name[32];
        process_memory_string(jvm->memory, entry + JVM_INT(jvm, entry, counter_name), name,
                              sizeof name);
        if (g_str_equal(name, "java.cls.unloadedClasses"))
            return entry + JVM_INT(jvm, entry, counter_value);
    }
    return 0;
}

static bool add_counter(struct epoch_counters *counters, uint64_t address, uint32_t mask,
                        uint32_t first_value)
{
    if (!address)
        return false;
    counters->addresses[counters->count] = address;
    counters->masks[counters->count] = mask;
    counters->first_values[counters->count++] = first_value;
    return true;
}

struct epoch_counters epoch_counters_find(const struct jvm *jvm, const struct vm_symbols *symbols)
{
    struct epoch_counters counters = {0};
    /* Up to JDK 17 a sweeper frees code, and later the garbage collector does. */
    if (jvm->layout.version <= 17)
        counters.is_complete =
            add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_SWEEPS).address, ~0u, 0) &&
            add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_SWEPT_METHODS).address, ~0u, 0);
    else
        counters.is_complete =
            add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_GC_EPOCH).address, ~0u, 2);
    /* This one wraps around after three steps, so it is never enough by itself. */
    add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_UNLOADING_CYCLE).address, 0xff, 1);

    uint64_t collections = JVM_WORD(jvm, 0, java_heap) + jvm->layout.java_heap_collections;
    if (!add_counter(&counters, find_unloaded_classes(jvm), ~0u, 0) || !counters.is_complete)
        add_counter(&counters, collections, ~0u, 0);
    return counters;
}

bool epoch_counters_read(const struct jvm *jvm, struct epoch_counters *counters)
{
    bool is_first = counters->is_complete;
    for (size_t i = 0; i < counters->count; i++) {
        counters->values[i] =
            process_memory_int(jvm->memory, counters->addresses[i]) & counters->masks[i];
        is_first &= counters->values[i] == counters->first_values[i];
    }
    return is_first;
}
