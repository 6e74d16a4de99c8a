/* Sites by offset, in an open-addressing table: this is on the path of every frame. */
#pragma once

#include <glib.h>

#include "daemon/modules/module.h"

struct site_slot {
    uint64_t offset; /* here too, so that a probe touches no site */
    struct site *site;
};

/* All zeros is an empty table. */
struct site_table {
    struct site_slot *slots;
    size_t mask;
    size_t count;
    GSList *blocks; /* where the sites are, newest first: they never move */
    struct site *unused;
    size_t unused_count;
    GSList *removed; /* sites to use again */
};

/* The slot that holds `offset`, or the empty one where it belongs. */
static inline struct site_slot *site_table_probe(const struct site_table *table, uint64_t offset)
{
    size_t index = (offset * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    for (;; index++) {
        struct site_slot *slot = &table->slots[index & table->mask];
        if (!slot->site || slot->offset == offset)
            return slot;
    }
}

static inline struct site *site_table_find(const struct site_table *table, uint64_t offset)
{
    return table->slots ? site_table_probe(table, offset)->site : NULL;
}

/* `offset` is not there yet. The site has that, and zeros. */
struct site *site_table_add(struct site_table *table, uint64_t offset);
/* The site may come back for another offset. */
void site_table_remove(struct site_table *table, struct site *site);
/* Every site, in no order. */
GPtrArray *site_table_list(const struct site_table *table);
void site_table_clear(struct site_table *table);
