/* Locations by offset, in an open-addressing table: this is on the path of every frame. */
#pragma once

#include <glib.h>

#include "daemon/modules/location.h"

struct location_slot {
    uint64_t offset; /* here too, so that a probe touches no location */
    struct location *location;
};

/* All zeros is an empty table. */
struct location_table {
    struct location_slot *slots;
    size_t mask;
    size_t count;
    GSList *blocks; /* where the locations are, newest first: they never move */
    struct location *unused;
    size_t unused_count;
    GSList *removed; /* locations to use again */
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

/* `offset` is not there yet. The location has that, and zeros. */
struct location *location_table_add(struct location_table *table, uint64_t offset);
/* The location may come back for another offset. */
void location_table_remove(struct location_table *table, struct location *location);
/* Every location, in no order. */
GPtrArray *location_table_list(const struct location_table *table);
void location_table_clear(struct location_table *table);
