#include "client/cli/input-request.h"

#include "common/clock.h"
#include "common/protocol.h"

/* Up to this length, a range comes with all events, because the warning about a program that never
 * reached profd needs them. */
#define SHORT_RANGE_NS (600 * NS_PER_S)
/* Samples in regions are often a small part of all, and only the client can choose them. */
#define ENOUGH_FOR_REGION_FILTER 4000000
#define ENOUGH_FOR_SAVING 2000000
#define ENOUGH_REGIONS 1000000
/* Totals by process are exact at every level, so this only sets how many processes are pooled. */
#define ENOUGH_FOR_PROCESSES 30000
#define ENOUGH_FOR_HEADER 1000

struct plan {
    uint32_t enough_samples;
    bool uses_lifecycle;
    bool uses_regions;
    bool uses_ids; /* it shows PIDs or threads */
};

static const struct plan plans[] = {
    [INPUT_STACKS] = {HISTORY_ENOUGH_SAMPLES},
    [INPUT_THREAD_STACKS] = {HISTORY_ENOUGH_SAMPLES, .uses_ids = true},
    [INPUT_SAMPLES] = {HISTORY_ENOUGH_SAMPLES, .uses_lifecycle = true, .uses_ids = true},
    [INPUT_EXPORT] = {HISTORY_ENOUGH_SAMPLES, true, true, true},
    [INPUT_SAVED] = {ENOUGH_FOR_SAVING, true, true, true},
    [INPUT_PROCESSES] = {ENOUGH_FOR_PROCESSES, .uses_lifecycle = true, .uses_ids = true},
    [INPUT_REGIONS] = {ENOUGH_FOR_HEADER, .uses_regions = true, .uses_ids = true},
    [INPUT_OVERVIEW] = {HISTORY_ENOUGH_SAMPLES, .uses_ids = true},
    [INPUT_TOTALS] = {HISTORY_ENOUGH_SAMPLES, .uses_ids = true},
};

/* Whether a thread is idle is judged for each thread, so waits need ids too. */
static bool filters_use_ids(const struct filters *filters)
{
    const struct selection *selection = filters->selection;
    return selection->pids->len || selection->tids->len || selection->threads->len ||
           filters->by == GROUP_BY_PID || grouping_needs_threads(filters->by) || filters->wall;
}

static int64_t length_ns(struct range range, int64_t now_ns)
{
    return (range.until_ns ?: now_ns) - range.since_ns;
}

bool input_need_is_totals(enum input_need need, struct range range, int64_t now_ns)
{
    return need == INPUT_TOTALS ||
           (need == INPUT_OVERVIEW && length_ns(range, now_ns) > TIMELINE_SAMPLES_MAX_NS);
}

struct history_request input_request(const struct filters *filters, enum input_need need,
                                     struct range range, int64_t now_ns)
{
    bool needs_totals = input_need_is_totals(need, range, now_ns);
    if (need == INPUT_OVERVIEW && !needs_totals)
        need = INPUT_SAMPLES;
    struct plan plan = plans[need];
    if (filters->regions->len && need != INPUT_REGIONS) {
        plan.enough_samples = ENOUGH_FOR_REGION_FILTER;
        plan.uses_regions = plan.uses_ids = true;
    }
    bool is_long = length_ns(range, now_ns) > SHORT_RANGE_NS;
    return (struct history_request){
        .since_ns = range.since_ns,
        .until_ns = range.until_ns,
        .selection = need == INPUT_PROCESSES ? NULL : filters->selection,
        .detail = needs_totals && !filters->wall ? DETAIL_TOTALS : DETAIL_SAMPLES,
        .totals_key = grouping_totals_key(filters->by),
        .wall = filters->wall,
        .waits_only = needs_totals || filters->reasons,
        .enough_samples = plan.enough_samples,
        .enough_regions = need == INPUT_REGIONS ? ENOUGH_REGIONS : 0,
        .exact = filters->exact,
        .no_lifecycle = is_long && !plan.uses_lifecycle,
        .no_regions = is_long && !plan.uses_regions,
        .pools_processes = filters->exact && is_long && !plan.uses_ids && !filters_use_ids(filters),
    };
}
