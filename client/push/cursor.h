/* The cursor is a file that records how far history has been pushed, so that a restart can
 * resume. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

/* Uploads are answered in any order, but none starts this far past the first that is not done. */
#define AHEAD_MAX 1024

struct position {
    int64_t since_ns;              /* everything before this Unix time has been pushed */
    int64_t until_ns;              /* the end of a partly pushed interval, or 0 */
    uint64_t done;                 /* that interval's uploads before this number are done */
    int64_t epoch_ns;              /* the Unix time of boot when these times were recorded */
    bool is_done_ahead[AHEAD_MAX]; /* for later uploads, by their number modulo AHEAD_MAX */
};

/* `number` must be below `position->done + AHEAD_MAX`. */
bool position_is_done(const struct position *position, uint64_t number);
void position_set_done(struct position *position, uint64_t number);

/* Loads the cursor, and locks it against a second pusher. If the file does not exist, it is created
 * with the position `since_ns`. */
struct cursor *cursor_open(const char *path, int64_t since_ns, GError **error);
void cursor_free(struct cursor *cursor);
DEFINE_SCOPED(cursor, cursor_free)

struct position cursor_position(const struct cursor *cursor);
/* Replaces the file atomically, unless the position is unchanged. */
bool cursor_save(struct cursor *cursor, struct position position, GError **error);

/* If the system clock was stepped, shifts the position by the same amount. History counts time from
 * boot, so a step shifts the Unix times of all of the current boot's samples. */
void position_follow_clock(struct position *position);
