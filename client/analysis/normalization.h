/* Whether two profiles are compared in total or by the second. A run did a fixed amount of work,
 * however long that took. A stretch of time holds more work the longer it is. */
#pragma once

#include "client/analysis/module-matching.h"

enum per {
    PER_UNSTATED,
    PER_RUN,
    PER_SECOND, /* of data: a gap does not count */
};

struct normalization {
    enum per per;
    bool was_stated; /* by the user, and not chosen from the profiles' extents */
    /* Totals are compared for want of knowing better, although the lengths differ. */
    bool is_doubtful;
    double scales[SIDE_COUNT]; /* from a side's time to the time that is compared */
};

struct normalization normalization_choose(const struct view *const views[SIDE_COUNT],
                                          enum per stated);

/* As --per takes it. */
const char *per_name(enum per per);
