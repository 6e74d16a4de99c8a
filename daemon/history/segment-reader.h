/* Reads one segment a chunk at a time, in Unix time. Whatever cannot be read becomes a gap
 * event. */
#pragma once

#include "common/stream/detail.h"
#include "common/stream/dictionary.h"
#include "daemon/history/index.h"

/* Borrows `index` and `dictionary`. The reader may return more events than `detail` asks for. */
struct segment_reader *segment_reader_new(const struct index *index,
                                          const struct index_match *match,
                                          struct dictionary *dictionary, enum detail detail);
void segment_reader_free(struct segment_reader *reader);

/* Fills `batch`, which must be empty. Returns false if this was the segment's last batch. */
bool segment_reader_read(struct segment_reader *reader, struct batch *batch);
/* Returns an EVENT_LOSS for the segment's time, whose value is 0 if it has all its waits.
 * Call it after the segment has been read. */
struct event segment_reader_missing_waits(const struct segment_reader *reader);
