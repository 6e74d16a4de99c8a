/* Gives the unwinder what it needs for one sample: address -> mapping -> module -> location. */
#pragma once

#include "daemon/pipeline/raw-sample.h"
#include "daemon/runtimes/runtimes.h"

/* Calls unwind() on a sample that has a user stack, and whose mappings are ready. Unless the sample
 * is then pending, the runtimes splice their frames in. */
enum unwind_result location_lookup_unwind(const struct raw_sample *raw,
                                          const struct runtimes *runtimes,
                                          struct unwind_cursor *cursor, struct frame_list *frames);

/* Starts to find the file behind each placeholder that a pending sample's stack points into. The
 * unwinder would reach those placeholders one at a time, and the process and its mounts may be gone
 * before it reaches the last. */
void location_lookup_identify_ahead(const struct raw_sample *raw);
