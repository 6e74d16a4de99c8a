/* Encodes batches into the bytes of one raw segment. It does no I/O. */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/history/segment.h"

/* What all the segments of one run have in common. */
struct segment_facts {
    sd_id128_t boot_id;
    uint32_t cpu_count;
    uint32_t frequency_hz;
    bool has_waits;
};

struct segment_writer *segment_writer_new(const struct segment_facts *facts, int64_t since_ns);
void segment_writer_free(struct segment_writer *writer);

/* The caller owns the result. */
struct segment_update *segment_writer_append(struct segment_writer *writer,
                                             const struct dictionary *dictionary,
                                             const struct batch *batch, int64_t until_ns);
/* Returns the segment's last update. With a NULL `dictionary`, the update lacks the names that
 * arrived since the last append. */
struct segment_update *segment_writer_end(struct segment_writer *writer,
                                          const struct dictionary *dictionary);

const struct segment_label *segment_writer_label(const struct segment_writer *writer);
/* The size of all the frames so far. */
uint64_t segment_writer_bytes(const struct segment_writer *writer);
/* True if all batches so far were empty, so that the writer can go on with another dictionary. */
bool segment_writer_is_empty(const struct segment_writer *writer);
/* True if the machine has been renamed since the segment's Header was encoded. */
bool segment_writer_has_old_host_name(const struct segment_writer *writer);
/* How many of the segment's locations still lack names. */
uint32_t segment_writer_unnamed(const struct segment_writer *writer);
