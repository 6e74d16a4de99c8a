#include "client/analysis/normalization.h"

#include <math.h>

#include "common/clock.h"

/* Two profiles recorded with the same duration can differ in length by about this much. */
#define SAME_LENGTH_PERCENT 2
/* Caps the scaled times, so that their sums cannot overflow even with a damaged file. */
#define SCALED_MAX_NS 0x1p61

const char *per_name(enum per per)
{
    return per == PER_SECOND ? "second" : "run";
}

static bool both_are(const struct view *const views[SIDE_COUNT], enum extent extent)
{
    return views[SIDE_OLD]->profile->extent == extent && views[SIDE_NEW]->profile->extent == extent;
}

static bool lengths_differ(const struct view *const views[SIDE_COUNT])
{
    int64_t old_ns = views[SIDE_OLD]->summary.data_ns;
    int64_t new_ns = views[SIDE_NEW]->summary.data_ns;
    return ABS(new_ns - old_ns) > MAX(old_ns, new_ns) / 100 * SAME_LENGTH_PERCENT;
}

static double scale_to_second(const struct view *view)
{
    return fmin((double)NS_PER_S / (double)MAX(view->summary.data_ns, 1),
                SCALED_MAX_NS / (double)MAX(view_path(view, 0)->total_ns, 1));
}

struct normalization normalization_choose(const struct view *const views[SIDE_COUNT],
                                          enum per stated)
{
    struct normalization normalization = {.per = stated, .was_stated = stated != PER_UNSTATED};
    if (!normalization.was_stated) {
        normalization.per = both_are(views, EXTENT_STRETCH) ? PER_SECOND : PER_RUN;
        normalization.is_doubtful =
            normalization.per == PER_RUN && !both_are(views, EXTENT_RUN) && lengths_differ(views);
    }
    for (int side = 0; side < SIDE_COUNT; side++)
        normalization.scales[side] =
            normalization.per == PER_SECOND ? scale_to_second(views[side]) : 1;
    return normalization;
}
