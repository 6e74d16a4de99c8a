/* Reads many rings as one, in time order. */
#pragma once

#include "daemon/capture/cpu-events.h"

/* Calls `handler` for every record up to `until_ns`. The caller must read `until_ns` from the clock
 * before it refreshes the rings. That ensures that no record is delivered before one that it
 * depends on, such as a sample before a mapping that was made on another CPU. */
void ring_merge(struct event_ring *const *rings, size_t count, int64_t until_ns,
                kernel_event_handler *handler, void *context);
