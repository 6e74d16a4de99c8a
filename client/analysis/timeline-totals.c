/* Fills a timeline's tracks from history's EVENT_TOTALs, each of which is a process's CPU time in
 * one period of TOTAL_PERIOD_NS. The totals first go on a fine grid, with one cell for each period,
 * because a bucket of ten minutes would average a spike away. Totals have no waits, so those come
 * from samples. */
#include "client/analysis/timeline-coverage.h"
#include "client/analysis/track.h"
#include "client/model/thread-groups.h"
#include "client/model/view-samples.h"
#include "common/clock.h"
#include "common/compare.h"

/* At one period for each cell, this covers over 100 days. A longer range gets longer cells. */
#define CELLS_MAX (1 << 20)
/* Caps the sum of all totals, so that a damaged stream cannot cause an overflow. */
#define SUM_MAX_NS (INT64_MAX / 2)

struct builder {
    struct timeline *timeline;
    struct grid cells;
    const struct coverage *coverage;
    int64_t *name_ns; /* by cell */
    int64_t *total_ns;
    int64_t sum_ns;
};

static struct grid choose_cells(struct range range, const GPtrArray *totals)
{
    int64_t length_ns = range.until_ns - range.since_ns;
    struct grid cells = {range.since_ns,
                         TOTAL_PERIOD_NS * (length_ns / TOTAL_PERIOD_NS / CELLS_MAX + 1), 0};
    for (guint i = totals->len; i--;) {
        const struct event *total = totals->pdata[i];
        if (total->duration_ns == TOTAL_PERIOD_NS && total->time_ns >= range.since_ns) {
            cells.start_ns += (total->time_ns - range.since_ns) % TOTAL_PERIOD_NS - TOTAL_PERIOD_NS;
            break;
        }
    }
    cells.start_ns = MAX(cells.start_ns, 0);
    cells.count = (uint32_t)((range.until_ns - cells.start_ns) / cells.step_ns + 1);
    return cells;
}

/* Like grid_take_share(), where `part_ns` is the time just before `rest`. The shares are in
 * proportion to the time outside gaps, unless all of the time is in gaps. */
static int64_t take_covered_share(const struct builder *builder, int64_t *left_ns, int64_t part_ns,
                                  struct range rest)
{
    int64_t part_data_ns =
        coverage_data_ns(builder->coverage, (struct range){rest.since_ns - part_ns, rest.since_ns});
    int64_t rest_data_ns = coverage_data_ns(builder->coverage, rest);
    return part_data_ns + rest_data_ns
               ? grid_take_share(left_ns, part_data_ns, rest_data_ns)
               : grid_take_share(left_ns, part_ns, rest.until_ns - rest.since_ns);
}

/* A total that crosses an end of the range counts in proportion to the part inside. */
static void add_total(struct builder *builder, const struct event *total)
{
    struct range range = builder->timeline->range;
    int64_t duration_ns = MAX(total->duration_ns, 1);
    struct range span = {MAX(total->time_ns, range.since_ns),
                         MIN(total->time_ns + duration_ns, range.until_ns)};
    int64_t value_ns = (int64_t)MIN(total->value, (uint64_t)(SUM_MAX_NS - builder->sum_ns));
    int64_t inside_ns = span.until_ns - span.since_ns;
    int64_t left_ns = grid_take_share(&value_ns, inside_ns, duration_ns - inside_ns);
    builder->sum_ns += left_ns;
    int64_t stolen_ns =
        MIN(total->stolen_us * NS_PER_US, SUM_MAX_NS - builder->timeline->stolen_ns);
    builder->timeline->stolen_ns += grid_take_share(&stolen_ns, inside_ns, duration_ns - inside_ns);
    uint32_t cell;
    for (int64_t part_ns; grid_take(builder->cells, &span, &cell, &part_ns);) {
        int64_t share_ns = take_covered_share(builder, &left_ns, part_ns, span);
        builder->name_ns[cell] += share_ns;
        builder->total_ns[cell] += share_ns;
    }
}

static struct range cell_range(const struct builder *builder, uint32_t cell)
{
    struct range range = builder->timeline->range;
    int64_t start_ns = builder->cells.start_ns + cell * builder->cells.step_ns;
    return (struct range){MAX(start_ns, range.since_ns),
                          start_ns + MIN(builder->cells.step_ns, range.until_ns - start_ns)};
}

static double cell_load(const struct builder *builder, const int64_t *cpu_ns, uint32_t cell)
{
    struct range span = cell_range(builder, cell);
    int64_t data_ns = coverage_data_ns(builder->coverage, span) ?: span.until_ns - span.since_ns;
    /* The divisor is at least a tenth of a period, because a shorter time has too few samples to
     * give a reliable load. */
    return (double)cpu_ns[cell] / (double)MAX(data_ns, TOTAL_PERIOD_NS / 10);
}

/* Moves the time in the cells of `cpu_ns` to the track's buckets, and leaves the cells at 0. */
static void move_to_buckets(const struct builder *builder, int64_t *cpu_ns, struct track *track)
{
    const struct timeline *timeline = builder->timeline;
    struct grid buckets = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count};
    for (uint32_t cell = 0; cell < builder->cells.count; cell++) {
        if (!cpu_ns[cell])
            continue;
        struct range span = cell_range(builder, cell);
        double load = cell_load(builder, cpu_ns, cell);
        uint32_t index;
        for (int64_t part_ns; grid_take(buckets, &span, &index, &part_ns);) {
            int64_t share_ns = take_covered_share(builder, &cpu_ns[cell], part_ns, span);
            if (!share_ns)
                continue;
            struct bucket *bucket = track_ensure_bucket(track, index);
            bucket->cpu_ns += share_ns;
            bucket->load = MAX(bucket->load, load);
        }
    }
}

static uint32_t name_of(const uint32_t *groups, const struct event *total)
{
    return groups[total->process];
}

static int compare_names(const void *left, const void *right, void *groups)
{
    return ORDER(name_of(groups, *(struct event *const *)left),
                 name_of(groups, *(struct event *const *)right));
}

static const char *group_name(const struct profile *profile, uint32_t group)
{
    return group ? dictionary_string(profile->dictionary, group) : "[unknown]";
}

static struct track *ensure_track(struct timeline *timeline, GHashTable *by_name, const char *name)
{
    struct track *track = g_hash_table_lookup(by_name, name);
    if (!track) {
        track = track_new(name);
        g_ptr_array_add(timeline->tracks, track);
        g_hash_table_insert(by_name, (char *)name, track);
    }
    return track;
}

static void add_waits(struct timeline *timeline, GHashTable *by_name, const struct view *view)
{
    struct grid buckets = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count};
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        if (!(at.sample.flags & SAMPLE_OFF_CPU))
            continue;
        struct track **track = &timeline->track_of_thread[at.sample.thread];
        *track = *track
                     ?: ensure_track(
                            timeline, by_name,
                            group_name(view->profile, view_thread_group(view, at.sample.thread)));
        uint32_t flags = view_stack(view, at.stack)->flags;
        struct wait_spread spread = wait_spread_of(&at.sample);
        uint32_t index;
        for (int64_t share_ns; wait_spread_take(&spread, buckets, &index, &share_ns);) {
            track_add_wait(*track, index, flags, share_ns);
            track_add_wait(timeline->total, index, flags, share_ns);
        }
    }
}

void timeline_fill_from_totals(struct timeline *timeline, const struct view *view,
                               const struct profile *profile)
{
    const GArray *events = profile->batch->events;
    g_autoptr(GPtrArray) totals = g_ptr_array_new();
    for (guint i = 0; i < events->len; i++) {
        struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_TOTAL && event_touches(event, timeline->range))
            g_ptr_array_add(totals, event);
    }
    struct grid cells = choose_cells(timeline->range, totals);
    g_autofree int64_t *name_ns = g_new0(int64_t, cells.count);
    g_autofree int64_t *total_ns = g_new0(int64_t, cells.count);
    scoped(coverage) coverage = coverage_new(timeline->gaps, timeline->range, 0);
    struct builder builder = {timeline, cells, coverage, name_ns, total_ns, 0};

    g_autofree uint32_t *groups = process_groups_new(profile, view->filters->by);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_sort_with_data(totals, compare_names, groups);
    for (guint i = 0; i < totals->len;) {
        uint32_t name = name_of(groups, totals->pdata[i]);
        for (; i < totals->len && name_of(groups, totals->pdata[i]) == name; i++)
            add_total(&builder, totals->pdata[i]);
        move_to_buckets(&builder, name_ns,
                        ensure_track(timeline, by_name, group_name(profile, name)));
    }
    g_autofree double *loads = g_new(double, cells.count);
    for (uint32_t cell = 0; cell < cells.count; cell++)
        loads[cell] = cell_load(&builder, total_ns, cell);
    timeline->peak = grid_find_peak(cells, loads);
    move_to_buckets(&builder, total_ns, timeline->total);
    add_waits(timeline, by_name, view);
}
