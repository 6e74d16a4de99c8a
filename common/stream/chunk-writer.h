/* Encodes batches as chunks. Each dictionary entry is written once, and only if something in the
 * stream refers to it. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* `shift_ns` is added to every time that is written. */
struct chunk_writer *chunk_writer_new(int64_t shift_ns);
/* For the daemon's own files only: a reader that does not know Lives in chunk.proto misses most
 * lifecycle events. The times of those events and of process entries are rounded down to
 * LIFE_TIME_UNIT_NS, and events change their order. */
struct chunk_writer *chunk_writer_new_compact(int64_t shift_ns);
void chunk_writer_free(struct chunk_writer *writer);
DEFINE_SCOPED(chunk_writer, chunk_writer_free)

/*
 * Appends length-prefixed Records to `out`. They hold the batch, the dictionary entries that it
 * needs, and any new names of locations that were written earlier. A large batch is split into
 * Records under RECORD_MAX_BYTES. If there is nothing new, nothing is appended. `batch` may be
 * NULL.
 *
 * Every call on one writer must pass the same dictionary. To continue a stream with another
 * dictionary, create a new writer: its first chunk tells readers to forget all earlier ids.
 */
void chunk_writer_write(struct chunk_writer *writer, const struct dictionary *dictionary,
                        const struct batch *batch, GByteArray *out);

/* How many of the locations written still lack their names. */
uint32_t chunk_writer_unnamed(const struct chunk_writer *writer);
