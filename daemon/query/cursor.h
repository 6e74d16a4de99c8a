/* Reads a range of history a chunk at a time, and opens only the segments that the range needs. */
#pragma once

#include "common/stream/detail.h"
#include "common/stream/dictionary.h"
#include "daemon/history/index.h"

/* Times are Unix time. The caller may add to the dictionary and change the batch. */
struct history_part {
    struct dictionary *dictionary;
    bool new_dictionary; /* the previous part had another dictionary, which has been freed */
    /* The samples and events in the range, all lifecycle events of the segments that are read, and
     * a gap for each stretch that is damaged or was never recorded. The batch is empty if the chunk
     * had nothing in the range, or only names for earlier locations. */
    struct batch *batch;
};

/* Borrows `index`. A `since_ns` of 0 means the start of history, and an `until_ns` of 0 its end. A
 * segment that retention deletes before the cursor reaches it becomes a gap. */
struct history_cursor *history_cursor_new(const struct index *index, int64_t since_ns,
                                          int64_t until_ns, enum detail detail);
/* Adds a loss for each segment that lacks some or all of its waits. */
void history_cursor_report_missing_waits(struct history_cursor *cursor);
void history_cursor_free(struct history_cursor *cursor);
DEFINE_SCOPED(history_cursor, history_cursor_free)

/* Reads one chunk. The result is valid until the next call, and NULL at the end. */
struct history_part *history_cursor_next(struct history_cursor *cursor);
