/* Ends a segment that a crash left open, so that from then on it reads like any other. */
#pragma once

#include "daemon/history/segment.h"

/* The open segment, as it was after the last append that is known of. Zeros when none is. */
struct heartbeat {
    struct segment_label label;
    uint64_t bytes;
};

/* Keeps every whole frame. A segment that has lost some gets no End record, so that readers report
 * the loss. False when nothing was ever written to it. */
bool recovery_end_segment(struct segment *segment, const struct heartbeat *heartbeat);
