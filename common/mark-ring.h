/*
 * The memory that libprofd shares with the daemon. Programs link the library statically, so a
 * layout is frozen once released: a change takes a new version, and the daemon reads them all.
 *
 * Any thread reserves cells by moving `head`, fills them, and sets the first one's tag last. The
 * daemon passes over cells that are not ready, and comes back to them. Times are the program's
 * CLOCK_BOOTTIME, and thread ids are those of its own PID namespace.
 *
 * Every version starts with `version`. The padding of struct mark_ring is zero, and a daemon does
 * not look at it: a later field there must take zero to mean that it is absent.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define MARK_RING_VERSION 1
#define MARK_RING_CELLS (1u << 17)
#define MARK_RING_THREADS 4096
#define MARK_NAME_MAX_BYTES 100
#define MARK_CELL_TEXT_BYTES 12
#define MARK_REGION_MAX_DEPTH 64
/* Kinds from this to 255 are for later records that a daemon may ignore, and not count as lost. The
 * further cells of such a record are MARK_TEXT. */
#define MARK_FIRST_OPTIONAL_KIND 128
/* The daemon renews a ring about once a second. */
#define MARK_RING_LEASE_NS INT64_C(2500000000)

enum mark_kind {
    MARK_NONE,
    MARK_TEXT, /* part of the name of the record before it */
    MARK_MOMENT,
    MARK_BEGIN,
    MARK_END,
    MARK_THREAD_SUSPEND, /* these four are states, not steps: the library counts the nesting */
    MARK_THREAD_RESUME,
    MARK_PROCESS_SUSPEND,
    MARK_PROCESS_RESUME,
    MARK_THREAD_EXIT,
};

struct mark_cell {
    _Atomic uint32_t tag;
    union __attribute__((packed)) {
        struct __attribute__((packed)) {
            uint32_t tid;
            int64_t time_ns;
        };
        char text[MARK_CELL_TEXT_BYTES];
    };
};

/* The latest change of suspension that found no room among the cells. */
struct mark_spill {
    _Atomic uint64_t change; /* see mark_change(); 0 for none */
    _Atomic uint64_t tid;
};

struct mark_ring {
    /* Set before it is handed over. */
    uint64_t version;
    int64_t created_ns;
    int64_t clock_offset_ns; /* of the program's time namespace */
    uint64_t unread_before;  /* records that were left in the program's previous ring */

    /* The daemon's to write. */
    _Alignas(64) _Atomic uint64_t tail;
    _Atomic int64_t expires_ns; /* from then on the library looks for another daemon */

    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t dropped; /* counts records that found no room */
    _Atomic uint64_t spilled; /* counts writes to the two below */
    struct mark_spill process_spill;
    _Alignas(64) struct mark_spill thread_spills[MARK_RING_THREADS];

    struct mark_cell cells[MARK_RING_CELLS];
};

_Static_assert(sizeof(struct mark_cell) == 16 && sizeof(struct mark_ring) == 2162880, "frozen");

/* A tag's bytes, lowest first: kind, length of the name, depth of the region, and lap. */
static inline uint32_t mark_tag(uint64_t position, uint32_t kind, uint32_t length, uint32_t depth)
{
    return kind | length << 8 | depth << 16 | (uint32_t)(position / MARK_RING_CELLS) << 24;
}

/* MARK_NONE while the cell at `position` has not been written in this lap. */
static inline uint32_t mark_tag_kind(uint32_t tag, uint64_t position)
{
    return tag >> 24 == (uint8_t)(position / MARK_RING_CELLS) ? tag & 0xff : MARK_NONE;
}

static inline uint32_t mark_text_cells(uint32_t length)
{
    return (length + MARK_CELL_TEXT_BYTES - 1) / MARK_CELL_TEXT_BYTES;
}

/* Changes compare as their times do. */
static inline uint64_t mark_change(int64_t time_ns, _Bool suspended)
{
    return (uint64_t)time_ns << 1 | suspended;
}
