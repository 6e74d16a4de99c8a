/*
 * The mark ring: the buffer that libprofd shares with the daemon. Programs can link the library
 * statically, so a released layout is frozen. A change needs a new version number, and the daemon
 * must keep reading every earlier version.
 *
 * To write a record, a thread reserves cells by advancing `head`, fills them, and sets the first
 * cell's tag last. The daemon skips cells that are not ready, and comes back to them later. Times
 * are the program's CLOCK_BOOTTIME, and thread ids are those of the program's PID namespace.
 *
 * Every version starts with the field `version`. The padding of struct mark_ring is zero, and the
 * daemon ignores it. A field that is added in the padding must use zero to mean "absent".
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
/* Kinds from this to 255 are reserved for future records that an older daemon may ignore without
 * counting them as lost. All cells of such a record after the first must be MARK_TEXT. */
#define MARK_FIRST_OPTIONAL_KIND 128
/* About once a second, the daemon sets each ring's `expires_ns` to this far in the future, which
 * tells the library that the ring is still being read. */
#define MARK_RING_LEASE_NS INT64_C(2500000000)

enum mark_kind {
    MARK_NONE,
    MARK_TEXT, /* holds part of the name of the preceding record */
    MARK_MOMENT,
    MARK_BEGIN,
    MARK_END,
    /* The library counts nested calls, so these four records give the resulting state. */
    MARK_THREAD_SUSPEND,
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

/* A spill slot. It holds the latest suspend or resume that did not fit in the cells, so that
 * the daemon learns the current state even when the ring is full. */
struct mark_spill {
    _Atomic uint64_t change; /* see mark_change(); 0 for none */
    _Atomic uint64_t tid;
};

struct mark_ring {
    /* The library sets these before it sends the ring to the daemon. */
    uint64_t version;
    int64_t created_ns;
    int64_t clock_offset_ns; /* of the program's time namespace */
    uint64_t unread_before;  /* counts records left unread in the program's previous ring */

    /* The daemon writes these two. */
    _Alignas(64) _Atomic uint64_t tail;
    _Atomic int64_t expires_ns; /* after this time, the library tries to reconnect */

    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t dropped; /* counts records that did not fit */
    _Atomic uint64_t spilled; /* counts writes to process_spill and thread_spills */
    struct mark_spill process_spill;
    _Alignas(64) struct mark_spill thread_spills[MARK_RING_THREADS];

    struct mark_cell cells[MARK_RING_CELLS];
};

_Static_assert(sizeof(struct mark_cell) == 16 && sizeof(struct mark_ring) == 2162880, "frozen");

/* A tag's bytes are, lowest first: the kind, the length of the name, the region's nesting depth,
 * and the lap, which is how many times the ring has wrapped around. */
static inline uint32_t mark_tag(uint64_t position, uint32_t kind, uint32_t length, uint32_t depth)
{
    return kind | length << 8 | depth << 16 | (uint32_t)(position / MARK_RING_CELLS) << 24;
}

/* Returns MARK_NONE if the cell at `position` has not been written in this lap. */
static inline uint32_t mark_tag_kind(uint32_t tag, uint64_t position)
{
    return tag >> 24 == (uint8_t)(position / MARK_RING_CELLS) ? tag & 0xff : MARK_NONE;
}

static inline uint32_t mark_text_cells(uint32_t length)
{
    return (length + MARK_CELL_TEXT_BYTES - 1) / MARK_CELL_TEXT_BYTES;
}

/* Packs a suspend or resume into one word. Packed values sort by time. */
static inline uint64_t mark_change(int64_t time_ns, _Bool suspended)
{
    return (uint64_t)time_ns << 1 | suspended;
}
