/* Places the samples of thinned history in time. A heavy sample stands for others anywhere in its
 * cell, so a few of them say little about when a track was busy. They are spread over the whole
 * cell, unless the track has enough of them there to show idle ends or shorter steps. */
#pragma once

#include "client/analysis/timeline-coverage.h"
#include "client/analysis/timeline.h"

/* Returns a new array of struct thinned_period, in time order: the profile's thinned periods,
 * without the time that `coverage` lacks. */
GArray *thinned_periods_new(const struct profile *profile, const struct coverage *coverage);

/* Returns the period that holds `time_ns`, or NULL where there is full detail. */
const struct thinned_period *thinned_period_at(const GArray *periods, int64_t time_ns);
/* Returns the part of `period` that lies in the same cell as `time_ns`. */
struct range thinned_period_cell(const struct thinned_period *period, int64_t time_ns);

/* Works on one track at a time. */
struct spreader {
    /* private */
    const GArray *periods;
    struct intern_table counts; /* the heavy samples in each cell */
};

void spreader_init(struct spreader *spreader, const GArray *periods);
void spreader_clear(struct spreader *spreader);

/* Call this for all of the track's CPU samples first. */
void spreader_count(struct spreader *spreader, const struct sample *sample);
/* Gives the time over which a sample of `process` is spread. Returns false if the sample stands
 * only for itself. */
bool spreader_find_step(const struct spreader *spreader, const struct sample *sample,
                        const struct process *process, struct range *step);
