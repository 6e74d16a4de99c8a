/* The updates that wait in memory while the disk is busy with an earlier write. */
#pragma once

#include "daemon/history/segment.h"

/* All zeros is an empty backlog. */
struct backlog {
    GQueue updates; /* struct segment_update: at most one for each segment, oldest first */
    uint64_t bytes;
};

/* Takes ownership of `update`, and merges it into any waiting update of the same segment. */
void backlog_add(struct backlog *backlog, struct segment_update *update);
/* Removes and returns the oldest update, or NULL. */
struct segment_update *backlog_take(struct backlog *backlog);

/* Drops the updates of ended segments, oldest first, until at most `max_bytes` are left. One empty
 * update replaces them, so that queries report their time as damaged. Returns the number of samples
 * that were dropped. */
uint64_t backlog_limit(struct backlog *backlog, uint64_t max_bytes);
