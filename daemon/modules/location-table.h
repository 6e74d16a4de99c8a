/* A module's locations by offset. It is an open-addressing table, since every frame looks here. */
#pragma once

#include <glib.h>

#include "daemon/modules/location.h"

struct location_slot {
    uint64_t offset; /* repeated here, so that a probe need not read the location */
    struct location *location;
};

/* All zeros is an empty table. */
struct location_table {
    struct location_slot *slots;
    size_t mask;
    size_t count;
    GSList *blocks; /* the memory of the locations, newest first; a location never moves */
    struct location *unused;
    size_t unused_count;
    GSList *removed; /* free locations, to be reused */
};

/* The slot that holds `offset`, or the empty one where it belongs. */
static inline struct location_slot *location_table_probe(const struct location_table *table,
                                                         uint64_t offset)
{
    size_t index = (offset * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    for (;; index++) {
        struct location_slot *slot = &table->slots[index & table->mask];
        if (!slot->location || slot->offset == offset)
            return slot;
    }
}

static inline struct location *location_table_find(const struct location_table *table,
                                                   uint64_t offset)
{
    return table->slots ? location_table_probe(table, offset)->location : NULL;
}

/* `offset` must not be in the table yet. The new location is all zeros except for its offset. */
struct location *location_table_add(struct location_table *table, uint64_t offset);
/* The location's memory may be reused for another offset. */
void location_table_remove(struct location_table *table, struct location *location);
/* Every location, in no order. */
GPtrArray *location_table_list(const struct location_table *table);
void location_table_clear(struct location_table *table);
