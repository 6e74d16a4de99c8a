/* Deletes the segments that the limits on age and size no longer allow. Detail goes before age: a
 * segment that a coarser level also has goes before any that is the last copy. */
#pragma once

#include "daemon/history/index.h"

/* The most history that is kept in memory when it cannot be written to a disk. */
#define HISTORY_MEMORY_MAX_BYTES (UINT64_C(64) << 20)

/* History is deleted a segment at a time, so one segment is at most this part of the limits. */
#define SEGMENTS_PER_LIMIT 8

struct history_limits {
    int64_t retention_ns;
    int64_t detail_ns; /* at most `retention_ns` */
    uint64_t max_bytes;
    /* Raw segments up to this sequence number are about to be thinned, so their size is ignored. */
    uint64_t backlog_sequence;
};

/* The Unix times up to which the limit on size has deleted full detail, and all history. */
struct early_deletions {
    int64_t detail_until_ns;
    int64_t history_until_ns;
};

void retention_apply(struct index *index, const struct history_limits *limits,
                     struct early_deletions *early);
