/*
 * Decides which in-memory copies of files stay and which are evicted. The cache only counts bytes:
 * each module holds its own copies.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/modules/memory-budget.h"

/* Accounts for the copies of one module. The owner sets the first three fields and zeros the
 * rest. */
struct copy_charge {
    uint32_t uid;
    void (*evict)(void *owner); /* drops the copies, and refunds the whole charge */
    void *owner;
    unsigned jobs; /* jobs that are making a copy; they prevent eviction */

    /* Private. */
    size_t bytes;
    int64_t used_ns;
    GList link;
};

struct copy_cache *copy_cache_new(struct memory_budget *budget);
/* Every charge must have been refunded. */
void copy_cache_free(struct copy_cache *cache);

/* Adds `bytes` to the charge, or returns false if they do not fit. With `may_evict`, it makes room
 * by evicting idle copies, and the copies of users who hold more than `charge->uid` will. */
bool copy_cache_charge(struct copy_cache *cache, struct copy_charge *charge, size_t bytes,
                       bool may_evict);
/* A `bytes` of SIZE_MAX refunds the whole charge. */
void copy_cache_refund(struct copy_cache *cache, struct copy_charge *charge, size_t bytes);
void copy_cache_touch(struct copy_cache *cache, struct copy_charge *charge);

/* Evicts the copies that have not been used for five minutes. */
void copy_cache_sweep(struct copy_cache *cache, int64_t now_ns);
size_t copy_cache_bytes(const struct copy_cache *cache);
