/* One line on a terminal's standard error that is redrawn while samples arrive. */
#pragma once

#include <stdbool.h>

#include "common/scoped.h"

/* With `shared`, a command writes to the terminal too, so the line takes the bottom row for itself.
 */
struct progress *progress_new(bool shared);
void progress_free(struct progress *progress);
DEFINE_SCOPED(progress, progress_free)

/* False when there is no terminal to draw on. */
bool progress_is_shown(const struct progress *progress);

/* `text` is safe for a terminal, and is cut to fit. */
void progress_draw(struct progress *progress, const char *text);
/* Leaves the terminal as it was. Call it before printing anything else. */
void progress_erase(struct progress *progress);
