/* Which track each of a view's threads belongs to. Brief processes or threads of one name share a
 * track: alone, each of a thousand compilers would look idle. */
#pragma once

#include "client/analysis/timeline.h"

struct track_plan {
    GPtrArray *tracks;         /* struct track, named and still empty */
    uint32_t *track_of_thread; /* by the dictionary's thread: 1 + its index; 0 without samples */
};

/* Whatever lasted less than `brief_ns` is brief. The tracks borrow from `view` and `lineage`. */
struct track_plan *track_plan_new(const struct view *view, const struct process_tree *process_tree,
                                  enum track_kind kind, int64_t brief_ns);
void track_plan_free(struct track_plan *plan);
DEFINE_SCOPED(track_plan, track_plan_free)
