/* What is known about history without opening a file: its segments, and the gaps between them. */
#pragma once

#include "daemon/history/segment.h"

struct index {
    GPtrArray *segments; /* struct segment, in the order of index_sort() */
    sd_id128_t boot_id;
    uint64_t last_sequence;
    int64_t until_ns; /* from boot: history is complete up to here */
    /* The result of clock_epoch_ns() in the event loop. Pool threads use this copy, because their
     * own results can differ by microseconds, and an event must have the same Unix time in every
     * reply. */
    int64_t epoch_ns;
};

/* A stretch of Unix time, which excludes `until_ns`. */
struct stretch {
    int64_t since_ns;
    int64_t until_ns;
};

static inline struct stretch stretch_overlap(struct stretch left, struct stretch right)
{
    return (struct stretch){MAX(left.since_ns, right.since_ns), MIN(left.until_ns, right.until_ns)};
}

static inline struct stretch stretch_hull(struct stretch left, struct stretch right)
{
    return (struct stretch){MIN(left.since_ns, right.since_ns), MAX(left.until_ns, right.until_ns)};
}

static inline bool stretch_is_empty(struct stretch stretch)
{
    return stretch.since_ns >= stretch.until_ns;
}

/* The Unix time up to which history is complete. */
static inline int64_t index_now_ns(const struct index *index)
{
    return index->until_ns + index->epoch_ns;
}

/* Adding the result to a time in the segment gives Unix time. */
int64_t index_shift_ns(const struct index *index, const struct segment *segment);
/* These give the two periods of the segment's label. */
struct stretch index_recorded(const struct index *index, const struct segment *segment);
struct stretch index_spanned(const struct index *index, const struct segment *segment);

/* Sorts by first sequence number, and then with the coarsest level first. */
void index_sort(GPtrArray *segments);
/* Sorts the segments, and finds which are replaced or thinned. A segment that has the number of an
 * unrelated one leaves the index, with a warning. Call it after segments were added or measured. */
void index_update(struct index *index);

/*
 * Returns segments that hold each sequence number at most once, in order. They are of `level` where
 * that has been made, and of finer levels elsewhere. The array borrows them.
 */
GPtrArray *index_select(const struct index *index, unsigned level);

/* Appends an EVENT_GAP for each part of the range that none of `segments` covers, which came from
 * index_select(). */
void index_find_gaps(const struct index *index, const GPtrArray *segments, struct stretch range,
                     GArray *gaps);
/* Appends an EVENT_GAP, unless the range is empty. */
void index_add_gap(GArray *events, enum gap_cause cause, struct stretch range);
