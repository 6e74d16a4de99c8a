/* The single waits of a view. A long wait arrives in parts, which are joined here. Summed waits are
 * left out, since their lengths are unknown. */
#pragma once

#include "client/model/wait-frame.h"

struct stall {
    int64_t start_ns;
    int64_t length_ns;
    uint32_t thread;   /* in the dictionary */
    uint32_t stack;    /* for view_stack() */
    uint32_t function; /* the one that waited, from wait_frames_find() */
    enum wait_reason reason;
    bool is_idle;
    /* With either of these, the wait was longer than `length_ns`. */
    bool began_earlier; /* than the view's range, or in a gap */
    bool is_ongoing;    /* at the end of the range, or when a gap begins */
};

/* Returns every single wait (struct stall), with those of one thread together. */
GArray *stalls_list(const struct view *view, struct wait_frames *frames);

/* Returns up to `max` waits that are not idle (struct stall), the longest first. */
GArray *stalls_find(const struct view *view, guint max);

static inline struct range stall_range(const struct stall *stall)
{
    return (struct range){stall->start_ns, stall->start_ns + stall->length_ns};
}
