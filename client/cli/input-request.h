/* Decides what a verb asks of history: how many samples, and which events. */
#pragma once

#include "client/connection/history.h"
#include "client/filter/filters.h"

/* What a verb needs of history. A file is always read in full. */
enum input_need {
    INPUT_STACKS,        /* the total of each stack, but not when it ran */
    INPUT_COMPARED,      /* the same, for one side of a comparison */
    INPUT_THREAD_STACKS, /* the same for each thread */
    INPUT_SAMPLES,       /* samples with their times, and the lives of their processes */
    INPUT_EXPORT,        /* regions too */
    INPUT_SAVED,         /* the same, with enough samples to filter them later */
    INPUT_PROCESSES,     /* the lives of all processes, even those that the filters exclude */
    INPUT_REGIONS,
    INPUT_OVERVIEW, /* totals if the range is long, else as INPUT_SAMPLES */
    INPUT_TOTALS,
};

/* True if totals stand in for the samples of CPU time. `range` is as in a request, and an end of 0
 * means `now_ns`. */
bool input_need_is_totals(enum input_need need, struct range range, int64_t now_ns);

/* `asked` is the range for the request, and `shown` is the one that the view will have. The result
 * borrows `filters`. With --wall, a need for totals asks for the waits that go with them. */
struct history_job input_job(const struct filters *filters, enum input_need need,
                             struct range asked, struct range shown, int64_t now_ns);
