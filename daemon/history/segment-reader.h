/* Reads segments a chunk at a time, in Unix time. Whatever cannot be read becomes a gap event. */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/history/index.h"
#include "daemon/history/part.h"

struct segment_read {
    struct segment *segment;
    int64_t shift_ns; /* from index_shift_ns() */
    GArray *parts;    /* struct part_place; NULL for the whole file */
};

struct segment_reader *segment_reader_new(void);
void segment_reader_free(struct segment_reader *reader);
DEFINE_SCOPED(segment_reader, segment_reader_free)

/* Returns the Index of a level's segment, which is valid until the next call, or NULL if it cannot
 * be read. Sets *offset to the start of the first part. */
const Profd__Index *segment_reader_read_index(struct segment_reader *reader,
                                              const struct segment *segment, uint64_t *offset);
/* Returns the places of all parts, or NULL if the segment has no index that can be read. */
GArray *segment_reader_list_parts(struct segment_reader *reader, const struct segment *segment);

/* Borrows `dictionary`, and what `read` points to, until segment_reader_read() returns false. */
void segment_reader_start(struct segment_reader *reader, const struct segment_read *read,
                          struct dictionary *dictionary);
/*
 * Appends the next chunk to `batch`. Returns false if that was all, and then also appends a loss if
 * the segment lacks some or all of its waits. If some of the segment could not be read, that last
 * call appends a gap and sets `error`.
 */
bool segment_reader_read(struct segment_reader *reader, struct batch *batch, GError **error);

/* From the last Header that was read. */
const struct machine *segment_reader_machine(const struct segment_reader *reader);
