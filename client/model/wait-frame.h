/* Finds the function that a wait is blamed on. The innermost frame is the same few system calls for
 * every wait, so this looks further out, for the program's own code. */
#pragma once

#include "client/model/view.h"

/* Keeps what it has learnt about the view's functions. Borrows `view`. */
struct wait_frames *wait_frames_new(const struct view *view);
void wait_frames_free(struct wait_frames *frames);
DEFINE_SCOPED(wait_frames, wait_frames_free)

/* Returns the innermost of the frames that say most in this stack of the view. Its `source` is the
 * call that waited. A stack with no code at all gives "[off-cpu]". */
struct frame wait_frames_find(struct wait_frames *frames, uint32_t stack);

/* Returns how much each function of the view says, by its id. The result lives as long as `frames`.
 */
const uint8_t *wait_frames_ranks(struct wait_frames *frames);
