#include "client/analysis/timeline-coverage.h"

#include "common/search.h"
#include "common/stream/batch.h"

struct run {
    struct range range;
    int64_t earlier_ns; /* the total length of all earlier runs */
};

struct coverage {
    GArray *runs; /* struct run: the intervals that have data, in time order */
};

static int compare_starts(const void *left, const void *right)
{
    int64_t first = ((const struct range *)left)->since_ns;
    int64_t second = ((const struct range *)right)->since_ns;
    return (first > second) - (first < second);
}

struct coverage *coverage_new(const GArray *gaps, struct range range, int64_t reach_ns)
{
    g_autoptr(GArray) holes = g_array_new(FALSE, FALSE, sizeof(struct range));
    for (guint i = 0; i < gaps->len; i++) {
        const struct event *gap = &g_array_index(gaps, struct event, i);
        struct range hole = {MAX(gap->time_ns, range.since_ns),
                             MIN(gap->time_ns + gap->duration_ns, range.until_ns)};
        if ((hole.until_ns - hole.since_ns) / 2 < reach_ns || hole.until_ns <= hole.since_ns)
            continue;
        hole.since_ns += hole.since_ns > range.since_ns ? reach_ns : 0;
        hole.until_ns -= hole.until_ns < range.until_ns ? reach_ns : 0;
        g_array_append_val(holes, hole);
    }
    g_array_sort(holes, compare_starts);
    g_array_append_vals(holes, &(struct range){range.until_ns, range.until_ns}, 1);

    struct coverage *coverage = g_new(struct coverage, 1);
    coverage->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    struct run run = {.range.since_ns = range.since_ns};
    for (guint i = 0; i < holes->len; i++) {
        struct range hole = g_array_index(holes, struct range, i);
        if (hole.since_ns > run.range.since_ns) {
            run.range.until_ns = hole.since_ns;
            g_array_append_val(coverage->runs, run);
            run.earlier_ns += run.range.until_ns - run.range.since_ns;
        }
        run.range.since_ns = MAX(run.range.since_ns, hole.until_ns);
    }
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (!coverage)
        return;
    g_array_unref(coverage->runs);
    g_free(coverage);
}

static int64_t data_before_ns(const struct coverage *coverage, int64_t time_ns)
{
    size_t begun =
        LOWER_BOUND(i, coverage->runs->len,
                    g_array_index(coverage->runs, struct run, i).range.since_ns < time_ns);
    if (!begun)
        return 0;
    const struct run *run = &g_array_index(coverage->runs, struct run, begun - 1);
    return run->earlier_ns + (MIN(time_ns, run->range.until_ns) - run->range.since_ns);
}

int64_t coverage_data_ns(const struct coverage *coverage, struct range span)
{
    return data_before_ns(coverage, span.until_ns) - data_before_ns(coverage, span.since_ns);
}

bool coverage_take_run(const struct coverage *coverage, struct range *span, struct range *run)
{
    const struct run *runs = (const struct run *)coverage->runs->data;
    size_t index = LOWER_BOUND(i, coverage->runs->len, runs[i].range.until_ns <= span->since_ns);
    if (index == coverage->runs->len)
        return false;
    *run = (struct range){MAX(runs[index].range.since_ns, span->since_ns),
                          MIN(runs[index].range.until_ns, span->until_ns)};
    span->since_ns = run->until_ns;
    return run->since_ns < run->until_ns;
}
