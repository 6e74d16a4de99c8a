/* Encodes batches as chunks. A stream carries each entry once, and only those that it refers to. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* `shift_ns` is added to every moment that is written. */
struct chunk_writer *chunk_writer_new(int64_t shift_ns);
void chunk_writer_free(struct chunk_writer *writer);
DEFINE_SCOPED(chunk_writer, chunk_writer_free)

/*
 * Appends length-prefixed Records to `out`: the batch, the entries that it needs, and the names
 * that locations already written have gained. It appends as many as keep each one under
 * RECORD_MAX_BYTES, and none when there is nothing to say. `batch` may be NULL.
 *
 * A writer serves one dictionary. Its first chunk tells readers to forget the ids so far, so a
 * stream moves on to another dictionary by taking a new writer.
 */
void chunk_writer_write(struct chunk_writer *writer, const struct dictionary *dictionary,
                        const struct batch *batch, GByteArray *out);

/* How many of the locations written still lack their names. */
uint32_t chunk_writer_unnamed(const struct chunk_writer *writer);
