#include "worker/jit/hotspot/epoch.h"

#include <glib.h>

/* A JVM has about 200 performance counters. */
#define PERFORMANCE_COUNTERS_MAX 2048

/* Returns 0 under -XX:-UsePerfData. */
static uint64_t find_counter(const struct jvm *jvm, const char *wanted)
{
    uint64_t prologue = JVM_WORD(jvm, 0, counters);
    if (!prologue)
        return 0;
    int count = MIN(JVM_INT(jvm, prologue, counters_count), PERFORMANCE_COUNTERS_MAX);
    uint64_t entry = prologue + JVM_INT(jvm, prologue, counters_first);
    for (int i = 0; i < count; i++, entry += JVM_INT(jvm, entry, counter_size)) {
        char name[48];
        process_memory_string(jvm->memory, entry + JVM_INT(jvm, entry, counter_name), name,
                              sizeof name);
        if (g_str_equal(name, wanted))
            return entry + JVM_INT(jvm, entry, counter_value);
    }
    return 0;
}

static bool add_counter(struct epoch_counters *counters, uint64_t address, uint32_t mask,
                        uint32_t first_value)
{
    if (!address || counters->count == EPOCH_MAX_COUNTERS)
        return false;
    counters->addresses[counters->count] = address;
    counters->masks[counters->count] = mask;
    counters->first_values[counters->count++] = first_value;
    return true;
}

struct epoch_counters epoch_counters_find(const struct jvm *jvm, const struct vm_symbols *symbols)
{
    struct epoch_counters counters = {0};
    /* Up to JDK 17 a sweeper frees code, no sooner than two sweeps after it was on a stack, unless
     * a collection has unloaded it. Later the collector frees it, which also counts the start of
     * its marking in the lowest bit. */
    bool has_sweeper = jvm->layout.version <= 17;
    counters.is_complete =
        has_sweeper
            ? add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_SWEEPS).address, ~0u, 0)
            : add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_GC_EPOCH).address, ~1u, 2);
    /* This one wraps around after three steps, so it is never enough by itself. */
    add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_UNLOADING_CYCLE).address, 0xff, 1);

    /* A redefined class's old methods are freed though no class is unloaded. Where the JVM does not
     * count redefinitions, it counts the collections that unload: full and concurrent ones. */
    bool counts_redefinitions =
        add_counter(&counters, vm_symbols_find(symbols, HOTSPOT_REDEFINITIONS).address, ~0u, 0);
    if (has_sweeper || !counts_redefinitions)
        add_counter(&counters, find_counter(jvm, "sun.gc.collector.1.invocations"), ~0u, 0);
    if (!counts_redefinitions)
        add_counter(&counters, find_counter(jvm, "sun.gc.collector.2.invocations"), ~0u, 0);

    /* The last resort counts the young collections too, which are frequent and free nothing. */
    uint64_t collections = JVM_WORD(jvm, 0, java_heap) + jvm->layout.java_heap_collections;
    if (!add_counter(&counters, find_counter(jvm, "java.cls.unloadedClasses"), ~0u, 0) &&
        (has_sweeper || !counters.is_complete))
        add_counter(&counters, collections, ~0u, 0);
    return counters;
}

bool epoch_counters_read(const struct jvm *jvm, struct epoch_counters *counters)
{
    bool is_first = counters->is_complete;
    for (size_t i = 0; i < counters->count; i++) {
        counters->values[i] =
            process_memory_int(jvm->memory, counters->addresses[i]) & counters->masks[i];
        is_first &= counters->values[i] - counters->first_values[i] <= (i == 0);
    }
    return is_first;
}
