/* What is known about history without opening a file: its segments, and the gaps between them. */
#pragma once

#include "daemon/history/segment.h"

struct index {
    GPtrArray *segments; /* struct segment, by sequence number */
    sd_id128_t boot_id;
    uint64_t last_sequence;
    int64_t until_ns; /* from boot: history is complete up to here */
    /* The result of clock_epoch_ns() in the event loop. Pool threads use this copy, because their
     * own results can differ by microseconds, and an event must have the same Unix time in every
     * reply. */
    int64_t epoch_ns;
};

/* A segment that a query needs. */
struct index_match {
    uint64_t sequence;
    int64_t shift_ns; /* as from index_shift_ns() */
    int64_t since_ns; /* Unix time, as is `until_ns` */
    int64_t until_ns;
};

/* Adding the result to a time in the segment gives Unix time. */
int64_t index_shift_ns(const struct index *index, const struct segment *segment);

/* Returns NULL if the segment has been deleted since index_search() found it. */
struct segment *index_find(const struct index *index, const struct index_match *match);

/* Appends to `matches` the segments whose contents overlap a range of Unix time, oldest first.
 * Appends to `gaps` an EVENT_GAP for each part of the range that no segment covers. A `since_ns` of
 * 0 means the start of history. */
void index_search(const struct index *index, int64_t since_ns, int64_t until_ns, GArray *matches,
                  GArray *gaps);

/* Appends an EVENT_GAP, unless the range is empty. */
void index_add_gap(GArray *events, enum gap_cause cause, int64_t since_ns, int64_t until_ns);
