/*
 * The filters that must see each sample by itself: the time range, the selection of processes and
 * threads, regions, kinds of waits, and suspension. Patterns (--focus, --hide) depend only on the
 * stack, so view.c applies patterns later, once for each distinct stack. This filter also gives
 * each sample its folded stack, so that samples which differ only in a runtime's frames share a
 * total.
 */
#pragma once

#include "client/filter/filters.h"
#include "client/model/idle-waits.h"
#include "client/model/profile.h"
#include "client/model/region-filter.h"
#include "client/model/runtime-folding.h"
#include "client/model/thinning.h"

/* The first filter that rejects a sample. A higher value is closer to being shown. */
enum verdict {
    VERDICT_OUT_OF_RANGE,
    VERDICT_UNSELECTED, /* by the filters on processes, threads, regions or reasons */
    VERDICT_UNFOCUSED,
    VERDICT_HIDDEN,
    VERDICT_IDLE,
    VERDICT_SUSPENDED,
    VERDICT_SHOWN,
};

struct sample_filter {
    struct range range;
    struct thinning thinning;      /* from thinning_find() */
    bool *is_selected;             /* indexed by dictionary thread id */
    uint32_t *group_of_thread;     /* from thread_groups_new() */
    struct region_filter *regions; /* NULL without --region and --slower-than */
    bool include_suspended;
    bool no_idle;
    unsigned reasons;                /* as in struct filters */
    struct idle_waits *idle;         /* NULL if the profile has no waits */
    struct runtime_folding *folding; /* NULL with --show-runtime, or if nothing can be folded */
};

/* Borrows `profile`, and adds the folded stacks and the groups' names to its dictionary. `range` is
 * the resolved form of the filters' --since and --until. */
struct sample_filter *sample_filter_new(const struct profile *profile,
                                        const struct filters *filters, struct range range);
void sample_filter_free(struct sample_filter *filter);

/* Folds the sample's stack, flags an idle wait, and clips a wait to the filter's range. Never
 * returns VERDICT_UNFOCUSED or VERDICT_HIDDEN. */
enum verdict sample_filter_apply(const struct sample_filter *filter, struct sample *sample);
