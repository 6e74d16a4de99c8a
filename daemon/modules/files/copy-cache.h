/* Decides which files' copies stay in memory. It counts bytes; its owner keeps the copies. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/modules/memory-budget.h"

/* The copies that belong to one module. Starts as zeros, but for the first three. */
struct copy_charge {
    uint32_t uid;
    void (*evict)(void *owner); /* drops the copies, and refunds all of the charge */
    void *owner;
    unsigned jobs; /* that are making a copy: it is not evicted meanwhile */

    /* Private. */
    size_t bytes;
    int64_t used_ns;
    GList link;
};

struct copy_cache *copy_cache_new(struct memory_budget *budget);
/* Every charge has been refunded. */
void copy_cache_free(struct copy_cache *cache);

/* Adds `bytes` to the charge if they fit. With `may_evict`, room is made by evicting copies that
 * are idle, or whose user holds more than this one would. */
bool copy_cache_charge(struct copy_cache *cache, struct copy_charge *charge, size_t bytes,
                       bool may_evict);
/* SIZE_MAX refunds everything. */
void copy_cache_refund(struct copy_cache *cache, struct copy_charge *charge, size_t bytes);
void copy_cache_touch(struct copy_cache *cache, struct copy_charge *charge);

/* Evicts the copies that have gone cold. */
void copy_cache_sweep(struct copy_cache *cache, int64_t now_ns);
size_t copy_cache_bytes(const struct copy_cache *cache);
