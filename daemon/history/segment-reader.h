/* Reads one segment a chunk at a time, in Unix time, and turns what it cannot read into a gap. */
#pragma once

#include "common/stream/detail.h"
#include "common/stream/dictionary.h"
#include "daemon/history/index.h"

/* Borrows `index` and `dictionary`. It may give more events than `detail` asks for. */
struct segment_reader *segment_reader_new(const struct index *index,
                                          const struct index_match *match,
                                          struct dictionary *dictionary, enum detail detail);
void segment_reader_free(struct segment_reader *reader);

/* Fills `batch`, which is empty. False when this was the last of the segment. */
bool segment_reader_read(struct segment_reader *reader, struct batch *batch);
