/* How far history has been pushed, in a file that outlasts a restart. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

struct position {
    int64_t since_ns; /* all before this Unix time is done */
    int64_t until_ns; /* the end of an interval that was begun, or else 0 */
    uint64_t done;    /* how many of that interval's uploads */
    int64_t epoch_ns; /* the Unix time of boot, by the clock that these times were read from */
};

/* Locks the file against a second pusher. Where there is none, it saves one at `since_ns`. */
struct cursor *cursor_open(const char *path, int64_t since_ns, GError **error);
void cursor_free(struct cursor *cursor);
DEFINE_SCOPED(cursor, cursor_free)

struct position cursor_position(const struct cursor *cursor);
/* Replaces the file whole, unless it says so already. */
bool cursor_save(struct cursor *cursor, struct position position, GError **error);

/* When the clock is stepped, this boot's history moves with it. So must a position in it. */
void position_follow_clock(struct position *position);
