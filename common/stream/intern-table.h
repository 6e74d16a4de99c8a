/*
 * A dense array of entries of one size, with an open-addressing index over it. Entry 0 is zeros
 * and is not indexed. Interning is inline so that each kind's hash and comparison are compiled in:
 * the daemon does it twice for every frame of every sample.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct intern_slot {
    uint32_t id; /* 0 when free */
    uint32_t hash;
};

struct intern_table {
    char *entries;
    struct intern_slot *slots;
    size_t entry_bytes;
    size_t capacity;  /* of `entries` */
    size_t slot_mask; /* the number of slots, less one */
    uint64_t seeds[2];
    uint32_t count; /* the highest id */
    uint32_t indexed_count;
};

void intern_table_init(struct intern_table *table, size_t entry_bytes);
void intern_table_clear(struct intern_table *table);
size_t intern_table_bytes(const struct intern_table *table);

/* Adds a copy of an entry that intern_table_find() did not find, and returns its id. */
uint32_t intern_table_insert(struct intern_table *table, const void *entry, uint32_t hash);
/* Adds a copy of an entry without indexing it. The caller must have another way to find the
 * entry. */
uint32_t intern_table_append(struct intern_table *table, const void *entry);

static inline void *intern_table_entry(const struct intern_table *table, uint32_t id)
{
    g_assert(id <= table->count);
    return table->entries + id * table->entry_bytes;
}

static inline uint64_t intern_table_mix(uint64_t left, uint64_t right)
{
    unsigned __int128 product = (unsigned __int128)left * right;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The hash is seeded at random, because profiled programs and untrusted files choose the keys. */
static inline uint32_t intern_table_hash(const struct intern_table *table, const void *bytes,
                                         size_t size)
{
    uint64_t state = table->seeds[0];
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(size - at, sizeof word));
        state = intern_table_mix(state ^ word, table->seeds[1]);
    }
    return (uint32_t)intern_table_mix(state, UINT64_C(0x9e3779b97f4a7c15));
}

/* A lookup in a large table misses the CPU cache twice. To hide that, call
 * intern_table_prefetch_slot() and then intern_table_prefetch_entry() well before the lookup. */
G_ALWAYS_INLINE static inline void intern_table_prefetch_slot(const struct intern_table *table,
                                                              uint32_t hash)
{
    __builtin_prefetch(&table->slots[hash & table->slot_mask]);
}

G_ALWAYS_INLINE static inline void intern_table_prefetch_entry(const struct intern_table *table,
                                                               uint32_t hash)
{
    size_t at = hash & table->slot_mask;
    while (table->slots[at].id && table->slots[at].hash != hash)
        at = (at + 1) & table->slot_mask;
    const char *entry = table->entries + table->slots[at].id * table->entry_bytes;
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + table->entry_bytes - 1);
}

/* Returns the id of the entry that matches `key`, or 0. */
static inline uint32_t intern_table_find(const struct intern_table *table, const void *key,
                                         size_t key_bytes, uint32_t hash,
                                         bool (*equals)(const void *entry, const void *key,
                                                        size_t key_bytes))
{
    for (size_t at = hash & table->slot_mask;; at = (at + 1) & table->slot_mask) {
        struct intern_slot slot = table->slots[at];
        if (!slot.id)
            return 0;
        if (slot.hash == hash &&
            equals(table->entries + slot.id * table->entry_bytes, key, key_bytes))
            return slot.id;
    }
}

/* The usual `equals` function, for entries whose first bytes are the key. */
static inline bool intern_table_starts_with(const void *entry, const void *key, size_t key_bytes)
{
    return memcmp(entry, key, key_bytes) == 0;
}
