/* Decodes chunks into a dictionary and a batch. Chunks are untrusted input. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Borrows `dictionary`, which may hold entries already. `shift_ns` is added to every time. */
struct chunk_reader *chunk_reader_new(struct dictionary *dictionary, int64_t shift_ns);
void chunk_reader_free(struct chunk_reader *reader);
DEFINE_SCOPED(chunk_reader, chunk_reader_free)

/*
 * Appends the chunk's samples, events and sources to `out`, with the dictionary's ids. An entry
 * that was defined in a chunk that is missing from the stream reads as "[lost]". Fails with
 * ERROR_DAMAGED, leaving `out` as it was. Every id in `out` is valid, every sample has a thread
 * with a process, no weight or duration is negative, and a time plus a duration cannot overflow.
 *
 * Also fails once the dictionary and the reader hold more than 2 GiB. The caller must limit the
 * size of `out`.
 */
bool chunk_reader_read(struct chunk_reader *reader, const Profd__Chunk *chunk, struct batch *out,
                       GError **error);
