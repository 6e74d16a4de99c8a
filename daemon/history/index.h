/* What the store knows without reading a file: its segments, and the gaps between them. */
#pragma once

#include "daemon/history/segment.h"
#include "daemon/history/store.h"

struct index {
    GPtrArray *segments; /* struct segment, by sequence number */
    sd_id128_t boot_id;
    uint64_t last_sequence;
    int64_t until_ns; /* from boot: history is complete up to here */
};

/* A segment that a query needs. */
struct index_match {
    uint64_t sequence;
    int64_t shift_ns; /* turns its times into Unix time */
    int64_t since_ns; /* Unix time, as is `until_ns` */
    int64_t until_ns;
};

struct index *store_index(struct store *store);

/* What turns the segment's times into Unix time, given the present clock_epoch_ns(). */
int64_t index_shift_ns(const struct index *index, const struct segment *segment, int64_t epoch_ns);

/* NULL once it has been deleted. */
struct segment *index_find(const struct index *index, const struct index_match *match);

/* Appends the segments that bear on a range of Unix time to `matches`, oldest first, and to `gaps`
 * an EVENT_GAP for each stretch of it that none covers. A `since_ns` of 0 is history's start. */
void index_search(const struct index *index, int64_t since_ns, int64_t until_ns, GArray *matches,
                  GArray *gaps);

/* Appends an EVENT_GAP, unless it would be empty. */
void index_add_gap(GArray *events, enum gap_cause cause, int64_t since_ns, int64_t until_ns);
