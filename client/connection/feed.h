/*
 * Keeps a range of history loaded for the terminal UI, without ever blocking on a reply.
 *
 * A range with many samples comes thinned. Such a profile does not stand in for a part of its
 * range, because the daemon may have that part in more detail.
 *
 * To follow the present, the feed opens a live stream, loads history up to the start of that
 * stream, and then appends the live samples. It repeats these steps periodically, to drop old
 * samples and so bound its memory, and also after the daemon restarts.
 *
 * The daemon cuts waits where history and the live stream meet, so none counts twice. But it stores
 * a wait some time after the wait began, and history that is read at once lacks that part. So with
 * waits, the first load is followed by another, which lets a few seconds pass before it reads
 * history. Every later load does the same, while the old live stream keeps the profile growing.
 */
#pragma once

#include "client/filter/time-spec.h"
#include "client/model/profile.h"
#include "common/selection.h"

enum feed_kind {
    FEED_SAMPLES,
    FEED_TOTALS, /* cannot follow the present */
};

struct feed_request {
    struct range range; /* nothing is loaded for an empty one */
    bool follows;       /* only the range's length matters, and the range ends at the present */
    bool wall;          /* waits too */
    bool regions;       /* a filter needs them */
    bool exact;         /* full detail, or else a problem */
};

/* Borrows `socket_path` and `selection`. */
struct feed *feed_new(const char *socket_path, const struct selection *selection,
                      enum feed_kind kind);
void feed_free(struct feed *feed);
DEFINE_SCOPED(feed, feed_free)

/* Starts to load what is wanted, unless the feed has it already. */
void feed_want(struct feed *feed, struct feed_request wanted);
/* True if feed_profile() has all of `wanted` in full detail, or is the reply to just that. */
bool feed_has(const struct feed *feed, struct feed_request wanted);

/*
 * Reads what has arrived; live samples are read only if `refresh` is true. Returns true if the
 * profile changed or was replaced, which invalidates all views of it. Call this at least once a
 * second.
 */
bool feed_advance(struct feed *feed, bool refresh);

/* Returns the latest profile that loaded completely, or NULL. */
struct profile *feed_profile(const struct feed *feed);
/* True while the feed is waiting for a reply, or to try again, before it has what is wanted. */
bool feed_is_loading(const struct feed *feed);
/* Returns why the last request failed, or NULL. The feed retries by itself, unless the daemon
 * has refused to give full detail. */
const char *feed_problem(const struct feed *feed);
/* Returns the descriptor to poll, or -1 while no reply is expected. */
int feed_fd(const struct feed *feed);
