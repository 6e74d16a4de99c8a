/* Shows a progress line on standard error, if that is a terminal, while samples arrive. */
#pragma once

#include <stdbool.h>

#include "common/scoped.h"

/* `shared` is true if the profiled command also writes to the terminal. The progress line then
 * reserves the bottom row. */
struct progress *progress_new(bool shared);
void progress_free(struct progress *progress);
DEFINE_SCOPED(progress, progress_free)

/* False when there is no terminal to draw on. */
bool progress_is_shown(const struct progress *progress);

/* `text` must already be escaped. It is cut to fit the terminal. */
void progress_draw(struct progress *progress, const char *text);
/* Restores the terminal. Call this before printing anything else. */
void progress_erase(struct progress *progress);
