/* Writes records into a mark ring. It is lock-free, and safe in any thread or signal handler. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/mark-ring.h"

struct record {
    enum mark_kind kind;
    uint32_t tid;
    int64_t time_ns;
    uint32_t depth;
    uint32_t length;
    const char *name;
};

/*
 * Returns how many cells may be in use once a record of this kind is written. As the ring fills,
 * marks and region starts are dropped first, and resumes last. So a flood of marks cannot crowd out
 * a suspend, and a flood of suspends cannot crowd out a resume. A lost resume would hide samples.
 */
static inline uint64_t ring_fill_limit(enum mark_kind kind)
{
    switch (kind) {
    case MARK_MOMENT:
    case MARK_BEGIN:
        return MARK_RING_CELLS - MARK_RING_CELLS / 4;
    case MARK_THREAD_RESUME:
    case MARK_PROCESS_RESUME:
    case MARK_THREAD_EXIT:
        return MARK_RING_CELLS;
    default:
        return MARK_RING_CELLS - MARK_RING_THREADS;
    }
}

static inline void ring_count_drop(struct mark_ring *ring)
{
    atomic_fetch_add_explicit(&ring->dropped, 1, memory_order_relaxed);
}

/* Copies 1 to 12 bytes in three moves that may overlap, which costs less than a call or a loop. */
static inline void ring_copy_text(char *to, const char *from, uint32_t length)
{
    if (length >= 4) {
        uint32_t middle = length / 2 - 2;
        memcpy(to, from, 4);
        memcpy(to + middle, from + middle, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

__attribute__((always_inline)) static inline void
ring_write_name(struct mark_ring *ring, uint64_t position, const char *name, uint32_t length)
{
    for (uint32_t done = 0; done < length; done += MARK_CELL_TEXT_BYTES, position++) {
        struct mark_cell *cell = &ring->cells[position % MARK_RING_CELLS];
        uint32_t left = length - done;
        ring_copy_text(cell->text, name + done,
                       left < MARK_CELL_TEXT_BYTES ? left : MARK_CELL_TEXT_BYTES);
        atomic_store_explicit(&cell->tag, mark_tag(position, MARK_TEXT, 0, 0),
                              memory_order_relaxed);
    }
}

/* If the ring is too full, counts the record as dropped and returns false. */
__attribute__((always_inline)) static inline bool ring_write(struct mark_ring *ring,
                                                             struct record record)
{
    uint64_t count = 1 + mark_text_cells(record.length);
    uint64_t position = atomic_load_explicit(&ring->head, memory_order_relaxed);
    do {
        uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        if (position + count > tail + ring_fill_limit(record.kind)) {
            ring_count_drop(ring);
            return false;
        }
    } while (!atomic_compare_exchange_weak(&ring->head, &position, position + count));

    /* Prefetch cells for later calls. Each call's compare-and-swap waits for the previous call's
     * stores, so a cache miss on those stores would be slow. */
    __builtin_prefetch(&ring->cells[(position + 16) % MARK_RING_CELLS], 1);
    ring_write_name(ring, position + 1, record.name, record.length);
    struct mark_cell *cell = &ring->cells[position % MARK_RING_CELLS];
    cell->tid = record.tid;
    cell->time_ns = record.time_ns;
    atomic_store_explicit(&cell->tag, mark_tag(position, record.kind, record.length, record.depth),
                          memory_order_release);
    return true;
}

static inline void ring_spill(struct mark_ring *ring, struct mark_spill *spill, uint32_t tid,
                              uint64_t change)
{
    atomic_store_explicit(&spill->tid, tid, memory_order_relaxed);
    uint64_t before = spill->change;
    while (before < change && !atomic_compare_exchange_weak(&spill->change, &before, change))
        continue;
    ring->spilled++;
}

/* Counts the marks and regions that no daemon has read, which are lost when this ring is abandoned.
 * If the ring was never read at all, it adds `unread_before` and `dropped`. */
static inline uint64_t ring_count_unread(const struct mark_ring *ring)
{
    uint64_t tail = ring->tail;
    uint64_t head = ring->head;
    uint64_t count = tail ? 0 : ring->unread_before + ring->dropped;
    for (uint64_t at = tail; at < head && at - tail < MARK_RING_CELLS; at++) {
        uint32_t kind = mark_tag_kind(ring->cells[at % MARK_RING_CELLS].tag, at);
        count += kind == MARK_MOMENT || kind == MARK_END;
    }
    return count;
}
