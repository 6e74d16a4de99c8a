/* Encodes batches into a segment, and makes its outline on the way. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"
#include "daemon/history/segment.h"

/* Borrows `segment`, which is empty. */
struct segment_writer *segment_writer_new(struct segment *segment, uint32_t cpu_count,
                                          uint32_t frequency_hz);
void segment_writer_free(struct segment_writer *writer);

/* Extends the segment's label too. Fails as segment_append() does; the segment must then end. */
bool segment_writer_append(struct segment_writer *writer, const struct dictionary *dictionary,
                           const struct batch *batch, int64_t until_ns, GError **disk_error);

/* Whether it has seen only empty batches, so that it can go on with another dictionary. */
bool segment_writer_is_blank(const struct segment_writer *writer);
/* Whether the machine has been renamed since the segment's header was made. */
bool segment_writer_has_old_host_name(const struct segment_writer *writer);
uint32_t segment_writer_unnamed(const struct segment_writer *writer);

/* Without `dictionary`, the segment goes without its last names and its outline. */
void segment_writer_end(struct segment_writer *writer, const struct dictionary *dictionary,
                        GError **disk_error);
