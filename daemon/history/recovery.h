/* Ends a segment that a crash left open, so that it can be read like any other segment. */
#pragma once

#include "daemon/history/segment.h"

/* What the heartbeat file (directory.h) says about the open segment: its label and size after the
 * last write. All zeros if the file is missing or damaged. */
struct heartbeat {
    struct segment_label label;
    uint64_t bytes;
};

/* Keeps every whole zstd frame. A segment that has lost frames gets no End record, so that readers
 * report the loss. Returns false if nothing was ever written to the segment. */
bool recovery_end_segment(struct segment *segment, const struct heartbeat *heartbeat);
