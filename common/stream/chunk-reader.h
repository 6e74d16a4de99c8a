/* Decodes chunks, which are foreign input, into a dictionary and a batch. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

#define CHUNK_READER_MAX_BYTES ((size_t)2 << 30)

/* Borrows `dictionary`, which may hold entries already. `shift_ns` is added to every moment. */
struct chunk_reader *chunk_reader_new(struct dictionary *dictionary, int64_t shift_ns);
void chunk_reader_free(struct chunk_reader *reader);
DEFINE_SCOPED(chunk_reader, chunk_reader_free)

/* Chunks are refused once the dictionary and the reader hold more than this, which is
 * CHUNK_READER_MAX_BYTES at first. What `out` gathers is for the caller to limit. */
void chunk_reader_limit_memory(struct chunk_reader *reader, size_t max_bytes);

/*
 * Appends the chunk's samples, events and sources to `out`, with the dictionary's ids. An entry
 * that a missing chunk carried reads as "[lost]". Fails with ERROR_DAMAGED, leaving `out` as it
 * was. Every id in `out` is valid, every sample has a thread with a process, no weight or duration
 * is negative, and a moment plus a duration cannot overflow.
 */
bool chunk_reader_read(struct chunk_reader *reader, const Profd__Chunk *chunk, struct batch *out,
                       GError **error);
