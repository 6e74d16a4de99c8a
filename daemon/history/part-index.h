/* Builds the Index of a level's segment. */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/history/part.h"

/* Borrows `dictionary`. */
struct part_index *part_index_new(const struct dictionary *dictionary);
void part_index_free(struct part_index *index);
DEFINE_SCOPED(part_index, part_index_free)

/* `rows` are all of one content, and there is at least one. */
void part_index_add(struct part_index *index, const struct batch *rows, uint64_t bytes,
                    uint32_t chunk_count);
/* Appends the Index as a Record. */
void part_index_append(const struct part_index *index, GByteArray *records);
