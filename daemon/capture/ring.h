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

/* Takes in what the kernel has written so far. Returns how many bytes it has room for. */
size_t ring_refresh(struct ring *ring);

/* The next whole record, in one piece and aligned to 8 bytes, or NULL. It stays valid until it has
 * been passed and released. */
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_pass(struct ring *ring, const struct perf_event_header *record);
/* Lets the kernel write over the records that have been passed. */
void ring_release(struct ring *ring);
