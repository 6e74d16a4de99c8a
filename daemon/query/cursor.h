/* Reads a range of history a chunk at a time, as its plan says. */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/query/question.h"

/* Times are Unix time. The caller may add to the dictionary and change the batch. */
struct history_part {
    struct dictionary *dictionary;
    bool new_dictionary; /* the previous part had another dictionary, which has been freed */
    /* The samples and events in the range, all lifecycle events of the parts that are read, and a
     * gap for each stretch that is damaged or was never recorded. The batch is empty if the chunk
     * had nothing in the range, or only names for earlier locations. */
    struct batch *batch;
    /* The sizes of the segments that have been read, and of all that will be. */
    uint64_t read_bytes;
    uint64_t total_bytes;
};

/* Borrows `index`, and what `question` borrows. Fails as plan_new() does. A segment that retention
 * deletes before the cursor reaches it becomes a gap. */
struct history_cursor *history_cursor_new(const struct index *index,
                                          const struct question *question, GError **error);
void history_cursor_free(struct history_cursor *cursor);
DEFINE_SCOPED(history_cursor, history_cursor_free)

/* Reads one chunk. The result is valid until the next call, and NULL at the end. */
struct history_part *history_cursor_next(struct history_cursor *cursor);

/* Where pools may hide what the selection asks for. It is empty if there is no such time. */
struct stretch history_cursor_hidden(const struct history_cursor *cursor);
