/* Reads many rings as one, in time order. */
#pragma once

#include "daemon/capture/cpu-events.h"

/*
 * Hands over every record up to `until_ns`, which must have been read from the clock before the
 * rings were refreshed: then whatever a record depends on, on any CPU, has been written too.
 */
void ring_merge(struct event_ring *const *rings, size_t count, int64_t until_ns,
                kernel_event_handler *handler, void *context);
