/*
 * Decides when the dictionary, and with it a segment of history, ends. A segment cannot gain names
 * after its end, so a full one stays open for a while until its locations have their names.
 */
#pragma once

#include "daemon/pipeline/interner.h"

struct segment_policy {
    int64_t since_ns;
    int64_t full_since_ns; /* 0 until the segment is full */
    uint64_t samples;      /* counted by the caller, as are events */
    uint64_t events;
};

enum segment_action {
    SEGMENT_CONTINUE,
    SEGMENT_AWAIT_NAMES, /* it is full, and can end as soon as its names arrive */
    SEGMENT_END,
};

/* Notes whether the segment has become full. Call it about once a second. */
void segment_policy_update(struct segment_policy *policy, const struct interner *interner,
                           int64_t now_ns);
enum segment_action segment_policy_action(const struct segment_policy *policy,
                                          const struct interner *interner, int64_t now_ns);
