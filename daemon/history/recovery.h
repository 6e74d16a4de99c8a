/* Ends a segment that a crash left open, so that it can be read like any other segment. */
#pragma once

#include "daemon/history/segment.h"

/* The state of the open segment after the last recorded write. All zeros if that is unknown. */
struct heartbeat {
    struct segment_label label;
    uint64_t bytes;
};

/* Keeps every whole frame. A segment that has lost frames gets no End record, so that readers
 * report the loss. Returns false if nothing was ever written to the segment. */
bool recovery_end_segment(struct segment *segment, const struct heartbeat *heartbeat);
