/* Encodes a level's segment: a Header, an Index, the parts, and an End. It does no I/O. */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/history/part.h"
#include "daemon/history/segment.h"

/* The batch's times are Unix time. Returns the file's bytes. */
GByteArray *part_writer_encode(const struct segment_label *label, const struct machine *machine,
                               const struct dictionary *dictionary, const struct batch *batch);
