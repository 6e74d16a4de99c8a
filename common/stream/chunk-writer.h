/* Encodes batches as chunks. A stream carries each entry once, and only those that it refers to. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* `shift_ns` is added to every time that is written. */
struct chunk_writer *chunk_writer_new(int64_t shift_ns);
void chunk_writer_free(struct chunk_writer *writer);
DEFINE_SCOPED(chunk_writer, chunk_writer_free)

/*
 * Appends length-prefixed Records to `out`: the batch, the entries that it needs, and the names
 * that locations already written have gained. A large batch is split into Records under
 * RECORD_MAX_BYTES. If there is nothing new, nothing is appended. `batch` may be NULL.
 *
 * A writer serves one dictionary. Its first chunk tells readers to forget the ids so far, so a
 * stream moves on to another dictionary by taking a new writer.
 */
void chunk_writer_write(struct chunk_writer *writer, const struct dictionary *dictionary,
                        const struct batch *batch, GByteArray *out);

/* How many of the locations written still lack their names. */
uint32_t chunk_writer_unnamed(const struct chunk_writer *writer);
