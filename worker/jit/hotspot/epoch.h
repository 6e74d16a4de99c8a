/*
 * An epoch is a time in which a few of the JVM's counters keep their values. The JVM frees no code
 * and no method that is on a stack until one of them has changed. If it has all counters, a single
 * rise of the first by 1 is not enough either. From JDK 21 on, one collection is enough, but there
 * the first counter rises by 2.
 */
#pragma once

#include "worker/jit/hotspot/layout.h"

#define EPOCH_MAX_COUNTERS 6

struct epoch_counters {
    size_t count;
    uint64_t addresses[EPOCH_MAX_COUNTERS];
    uint32_t masks[EPOCH_MAX_COUNTERS];
    uint32_t first_values[EPOCH_MAX_COUNTERS]; /* when the JVM starts */
    uint32_t values[EPOCH_MAX_COUNTERS];
    bool is_complete; /* false if the file is stripped of the symbols of some */
};

struct epoch_counters epoch_counters_find(const struct jvm *jvm, const struct vm_symbols *symbols);
/* Updates `values`. Returns true if the JVM cannot have freed anything yet. */
bool epoch_counters_read(const struct jvm *jvm, struct epoch_counters *counters);
