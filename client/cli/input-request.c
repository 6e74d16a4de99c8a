#include "client/cli/input-request.h"

#include "client/model/sample-merger.h"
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
/* Two sides are read, and a comparison counts their thinning in its noise. */
#define ENOUGH_FOR_COMPARING 60000
#define ENOUGH_FOR_HEADER 1000
/* A timeline has far fewer columns than this. */
#define TIME_SLICES 2000

/* How exactly a verb must know when each sample of CPU time was taken. */
enum times {
    TIMES_NONE,
    TIMES_SLICES,
    TIMES_EXACT,
};

struct plan {
    uint32_t enough_samples;
    enum times times;
    bool uses_ids; /* it shows PIDs or threads */
    bool uses_lifecycle;
    bool uses_regions;
};

static const struct plan plans[] = {
    [INPUT_STACKS] = {HISTORY_ENOUGH_SAMPLES, TIMES_NONE, .uses_ids = false},
    [INPUT_COMPARED] = {ENOUGH_FOR_COMPARING, TIMES_NONE, .uses_ids = false},
    [INPUT_THREAD_STACKS] = {HISTORY_ENOUGH_SAMPLES, TIMES_NONE, .uses_ids = true},
    [INPUT_SAMPLES] = {HISTORY_ENOUGH_SAMPLES, TIMES_SLICES, .uses_ids = true,
                       .uses_lifecycle = true},
    [INPUT_EXPORT] = {HISTORY_ENOUGH_SAMPLES, TIMES_EXACT, .uses_ids = true, .uses_lifecycle = true,
                      .uses_regions = true},
    [INPUT_SAVED] = {ENOUGH_FOR_SAVING, TIMES_EXACT, .uses_ids = true, .uses_lifecycle = true,
                     .uses_regions = true},
    [INPUT_PROCESSES] = {ENOUGH_FOR_PROCESSES, TIMES_NONE, .uses_ids = true,
                         .uses_lifecycle = true},
    [INPUT_REGIONS] = {ENOUGH_FOR_HEADER, TIMES_NONE, .uses_ids = true, .uses_regions = true},
    [INPUT_OVERVIEW] = {HISTORY_ENOUGH_SAMPLES, TIMES_EXACT, .uses_ids = true},
    [INPUT_TOTALS] = {HISTORY_ENOUGH_SAMPLES, TIMES_EXACT, .uses_ids = true},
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

static struct plan make_plan(const struct filters *filters, enum input_need need)
{
    struct plan plan = plans[need];
    if (filters->regions->len) {
        plan.enough_samples =
            need == INPUT_REGIONS ? plan.enough_samples : ENOUGH_FOR_REGION_FILTER;
        plan.times = TIMES_EXACT;
        plan.uses_regions = plan.uses_ids = true;
    }
    return plan;
}

static struct history_request make_request(const struct filters *filters, enum input_need need,
                                           struct range range, int64_t now_ns)
{
    struct plan plan = make_plan(filters, need);
    bool needs_totals = input_need_is_totals(need, range, now_ns);
    bool is_long = length_ns(range, now_ns) > SHORT_RANGE_NS;
    return (struct history_request){
        .since_ns = range.since_ns,
        .until_ns = range.until_ns,
        .selection = need == INPUT_PROCESSES ? NULL : filters->selection,
        .detail = needs_totals && !filters->wall ? DETAIL_TOTALS : DETAIL_SAMPLES,
        .totals_key = grouping_totals_key(filters->by),
        .wall = filters->wall,
        .waits_only = needs_totals || filters->reasons,
        .enough_samples =
            needs_totals && !filters->wall ? HISTORY_ENOUGH_TOTALS : plan.enough_samples,
        .enough_regions = need == INPUT_REGIONS ? ENOUGH_REGIONS : 0,
        .exact = filters->exact,
        .no_lifecycle = is_long && !plan.uses_lifecycle,
        .no_regions = is_long && !plan.uses_regions,
        .pools_processes = filters->exact && is_long && !plan.uses_ids && !filters_use_ids(filters),
    };
}

struct history_job input_job(const struct filters *filters, enum input_need need,
                             struct range asked, struct range shown, int64_t now_ns)
{
    if (need == INPUT_OVERVIEW && !input_need_is_totals(need, asked, now_ns))
        need = INPUT_SAMPLES;
    struct history_job job = {.request = make_request(filters, need, asked, now_ns)};
    enum times times = make_plan(filters, need).times;
    shown = (struct range){MAX(shown.since_ns, asked.since_ns), MIN(shown.until_ns, now_ns)};
    if (filters->exact && times == TIMES_NONE)
        job.merger =
            sample_merger_new((struct merging){shown, .ignores_ids = job.request.pools_processes});
    else if (filters->exact && times == TIMES_SLICES && length_ns(asked, now_ns) > SHORT_RANGE_NS)
        job.merger = sample_merger_new((struct merging){shown, .slices = TIME_SLICES});
    return job;
}
