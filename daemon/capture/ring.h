/* The reading end of a perf event's mmap ring. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

/* Borrows `fd`. `bytes` is a power of two. */
struct ring *ring_new(int fd, size_t bytes, GError **error);
void ring_free(struct ring *ring);
DEFINE_SCOPED(ring, ring_free)

/* Makes the records that the kernel has written so far visible to ring_peek(). Returns the number
 * of free bytes in the ring. */
size_t ring_refresh(struct ring *ring);

/* Returns the next record, contiguous and aligned to 8 bytes, or NULL. The record stays valid until
 * ring_advance() and then ring_release() have been called. */
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_advance(struct ring *ring, const struct perf_event_header *record);
/* Lets the kernel overwrite the records that ring_advance() has moved past. */
void ring_release(struct ring *ring);
