/* Assigns a view's threads to tracks. Brief processes or threads with the same name and container
 * share a track. On separate tracks, each of a thousand compiler runs would look idle. A pool of
 * thinned history counts as brief. */
#pragma once

#include "client/analysis/timeline.h"

struct track_plan {
    GPtrArray *tracks;         /* struct track, with names but no buckets yet */
    uint32_t *track_of_thread; /* by dictionary thread id: the track's index plus one, or 0 */
};

/* A process or thread is brief if it lasted less than `brief_ns`. The tracks borrow from `view` and
 * `process_tree`. */
struct track_plan *track_plan_new(const struct view *view, const struct process_tree *process_tree,
                                  enum track_kind kind, int64_t brief_ns);
void track_plan_free(struct track_plan *plan);
DEFINE_SCOPED(track_plan, track_plan_free)
