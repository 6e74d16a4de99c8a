/*
 * What thinning has cost a view. A thinned sample carries the weight of the samples that were
 * dropped in its place, so shares of functions become estimates. Weight never leaves a process
 * entry or a cell of time, so the total of whole processes over whole cells stays exact.
 */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* All zeros for full detail. */
struct thinning {
    int64_t resolution_ns; /* the longest cell in the range */
    int64_t cut_cell_ns;   /* the longest cell that an end of the range cuts through, or 0 */
    /* A filter keeps only some samples of a process, so that no total is exact. */
    bool splits_processes;
    struct range whole_cells; /* the range without the cells that its ends cut through */

    bool hides_selection;    /* a chosen PID, thread or label may be in a pool */
    uint64_t marks_left_out; /* for all processes */
    uint64_t merged_regions; /* they match --region, but their times are no longer known */

    /* These describe the samples of CPU time that the view shows. */
    uint64_t kept;
    uint64_t dropped;
    double variance;       /* in ns²: the part of their squared weights that thinning added */
    double total_variance; /* the part of `variance` that makes their total uncertain */
};

/* Reads the profile's events. The figures about samples are left at 0. */
struct thinning thinning_find(const struct profile *profile, const struct filters *filters,
                              struct range range);

/* True if a sample at this time counts towards its process's total without any error. */
static inline bool thinning_is_exact_at(const struct thinning *thinning, int64_t time_ns)
{
    return !thinning->splits_processes && time_ns >= thinning->whole_cells.since_ns &&
           time_ns < thinning->whole_cells.until_ns;
}

/* Returns how many samples of CPU time each one shown stands for, on average. */
double thinning_factor(const struct thinning *thinning);

/* Returns two standard errors that thinning gives to a share of half of `cpu_ns`, in percentage
 * points. Any other share has less. */
double thinning_error_points(const struct thinning *thinning, int64_t cpu_ns);

/* True if any of the profile comes from a thinned level. */
bool profile_is_thinned(const struct profile *profile);
