/* Reads a range of history, a little at a time, from only the segments that it needs. */
#pragma once

#include "common/stream/detail.h"
#include "daemon/history/store.h"

/* Moments are Unix time. The caller may add to the dictionary and change the batch. */
struct history_part {
    struct dictionary *dictionary;
    bool new_dictionary; /* it is not the one of the part before, which has been freed */
    /* The samples in the range, and the events that bear on it: those about a process's life from
     * every segment that is read, and a gap for each stretch that is damaged or was never recorded.
     * May be empty, when the step brought only late names or nothing in the range. */
    struct batch *batch;
};

/* A `since_ns` of 0 is the start of history. Segments that retention deletes meanwhile become gaps.
 */
struct history_cursor *history_cursor_new(struct store *store, int64_t since_ns, int64_t until_ns,
                                          enum detail detail);
void history_cursor_free(struct history_cursor *cursor);
DEFINE_SCOPED(history_cursor, history_cursor_free)

/* A few milliseconds of work at most. Valid until the next call; NULL at the end. */
struct history_part *history_cursor_next(struct history_cursor *cursor);
