/* Unwinds a sample: finds the location of each address, and first the module of its mapping. */
#pragma once

#include "daemon/pipeline/raw-sample.h"
#include "daemon/unwind/unwind.h"

/* `raw` has a user stack, and its mappings are ready. With UNWIND_WAITING, the last frame's rule is
 * awaited; there are no frames if a file has yet to be identified. */
enum unwind_result location_lookup_unwind(const struct raw_sample *raw,
                                          struct unwound_frames *frames);

/* For a sample that must wait: starts to identify every file that its stack points into. The
 * unwinder would meet them one at a time, when their process and its mounts may be gone. */
void location_lookup_identify_ahead(const struct raw_sample *raw);
