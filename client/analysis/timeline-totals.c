/* Fills a timeline's tracks from history's EVENT_TOTALs, each of which is a process's CPU time in
 * one period. A period lasts TOTAL_PERIOD_NS, or longer in a coarser level of history, and one
 * reply can have several lengths. The totals first go into cells, one for each period, because a
 * bucket of ten minutes would average a spike away. Totals have no waits, so those come from
 * samples. */
#include "client/analysis/timeline-thinning.h"
#include "client/analysis/track.h"
#include "client/model/thread-groups.h"
#include "client/model/view-samples.h"
#include "common/clock.h"
#include "common/compare.h"
#include "common/search.h"

/* Caps the sum of all totals, so that a damaged stream cannot cause an overflow. */
#define SUM_MAX_NS (INT64_MAX / 2)
/* A peak of short periods is compared with the usual load of this many periods on each side. */
#define PEAK_CONTEXT_PERIODS 8640

/* CPU time by cell. Only the cells from `first` up to `end` have any. */
struct cell_times {
    int64_t *cpu_ns;
    uint32_t first;
    uint32_t end;
};

struct builder {
    struct timeline *timeline;
    const struct coverage *coverage;
    int64_t phase_ns;        /* a time at which a period of TOTAL_PERIOD_NS starts */
    const int64_t *edges_ns; /* where each cell starts, and where the last one ends */
    uint32_t cell_count;
    struct cell_times name;
    struct cell_times total;
    int64_t sum_ns;
};

static int64_t find_phase_ns(struct range range, const GPtrArray *totals)
{
    for (guint i = totals->len; i--;) {
        const struct event *total = totals->pdata[i];
        if (total->duration_ns == TOTAL_PERIOD_NS && total->time_ns >= range.since_ns)
            return total->time_ns;
    }
    return range.since_ns;
}

static int64_t period_start_ns(int64_t phase_ns, int64_t time_ns)
{
    return time_ns - ((time_ns - phase_ns) % TOTAL_PERIOD_NS + TOTAL_PERIOD_NS) % TOTAL_PERIOD_NS;
}

static struct range part_inside(const struct event *total, struct range range)
{
    return (struct range){MAX(total->time_ns, range.since_ns),
                          MIN(total->time_ns + MAX(total->duration_ns, 1), range.until_ns)};
}

static void add_edge(struct intern_table *edges, int64_t time_ns, struct range range)
{
    time_ns = CLAMP(time_ns, range.since_ns, range.until_ns);
    uint32_t hash = intern_table_hash(edges, &time_ns, sizeof time_ns);
    if (!intern_table_find(edges, &time_ns, sizeof time_ns, hash, intern_table_starts_with))
        intern_table_insert(edges, &time_ns, hash);
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* History cuts a period short where a file ends. Returns the whole period that a total is a part
 * of, because a sliver alone would have a higher peak. */
static struct range whole_period(const struct timeline *timeline, int64_t phase_ns,
                                 const struct event *total)
{
    struct range span = part_inside(total, timeline->range);
    const struct thinned_period *period = thinned_period_at(timeline->thinned, span.since_ns);
    struct range cell = period ? thinned_period_cell(period, span.since_ns) : span;
    if (period && span.until_ns <= cell.until_ns)
        return cell;
    if (total->duration_ns > TOTAL_PERIOD_NS)
        return span;
    return (struct range){period_start_ns(phase_ns, span.since_ns),
                          period_start_ns(phase_ns, span.until_ns - 1) + TOTAL_PERIOD_NS};
}

/* Returns the edges of the cells (int64_t), in order. */
static GArray *find_edges(const struct timeline *timeline, int64_t phase_ns,
                          const GPtrArray *totals)
{
    struct range range = timeline->range;
    struct intern_table edges;
    intern_table_init(&edges, sizeof(int64_t));
    add_edge(&edges, range.since_ns, range);
    add_edge(&edges, range.until_ns, range);
    for (guint i = 0; i < totals->len; i++) {
        struct range span = whole_period(timeline, phase_ns, totals->pdata[i]);
        add_edge(&edges, span.since_ns, range);
        add_edge(&edges, span.until_ns, range);
    }
    GArray *sorted = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_array_append_vals(sorted, intern_table_entry(&edges, 1), edges.count);
    g_array_sort(sorted, compare_times);
    intern_table_clear(&edges);
    return sorted;
}

static uint32_t cell_at(const struct builder *builder, int64_t time_ns)
{
    return (uint32_t)LOWER_BOUND(i, builder->cell_count - 1, builder->edges_ns[i + 1] <= time_ns);
}

static struct range cell_range(const struct builder *builder, uint32_t cell)
{
    return (struct range){builder->edges_ns[cell], builder->edges_ns[cell + 1]};
}

/* Like grid_take_share(), where `part_ns` is the time just before `rest`. The shares are in
 * proportion to the time outside gaps, unless all of the time is in gaps. */
static int64_t take_covered_share(const struct builder *builder, int64_t *left_ns, int64_t part_ns,
                                  struct range rest)
{
    if (rest.since_ns == rest.until_ns)
        return grid_take_share(left_ns, part_ns, 0);
    int64_t part_data_ns =
        coverage_data_ns(builder->coverage, (struct range){rest.since_ns - part_ns, rest.since_ns});
    int64_t rest_data_ns = coverage_data_ns(builder->coverage, rest);
    return part_data_ns + rest_data_ns
               ? grid_take_share(left_ns, part_data_ns, rest_data_ns)
               : grid_take_share(left_ns, part_ns, rest.until_ns - rest.since_ns);
}

static void add_to_cell(struct cell_times *times, uint32_t cell, int64_t cpu_ns)
{
    times->cpu_ns[cell] += cpu_ns;
    times->first = times->end ? MIN(times->first, cell) : cell;
    times->end = MAX(times->end, cell + 1);
}

/* A total that crosses an end of the range counts in proportion to the part inside. */
static void add_total(struct builder *builder, const struct event *total)
{
    struct timeline *timeline = builder->timeline;
    int64_t duration_ns = MAX(total->duration_ns, 1);
    struct range span = part_inside(total, timeline->range);
    int64_t value_ns = (int64_t)MIN(total->value, (uint64_t)(SUM_MAX_NS - builder->sum_ns));
    int64_t inside_ns = span.until_ns - span.since_ns;
    int64_t left_ns = grid_take_share(&value_ns, inside_ns, duration_ns - inside_ns);
    builder->sum_ns += left_ns;
    int64_t stolen_ns = MIN(total->stolen_us * NS_PER_US, SUM_MAX_NS - timeline->stolen_ns);
    timeline->stolen_ns += grid_take_share(&stolen_ns, inside_ns, duration_ns - inside_ns);
    timeline->period_ns = MAX(timeline->period_ns, duration_ns);
    for (uint32_t cell = cell_at(builder, span.since_ns); span.since_ns < span.until_ns; cell++) {
        int64_t part_ns = MIN(builder->edges_ns[cell + 1], span.until_ns) - span.since_ns;
        span.since_ns += part_ns;
        int64_t share_ns = take_covered_share(builder, &left_ns, part_ns, span);
        add_to_cell(&builder->name, cell, share_ns);
        add_to_cell(&builder->total, cell, share_ns);
    }
}

static double cell_load(const struct builder *builder, const struct cell_times *times,
                        uint32_t cell)
{
    struct range span = cell_range(builder, cell);
    int64_t data_ns = coverage_data_ns(builder->coverage, span) ?: span.until_ns - span.since_ns;
    /* The divisor is at least a tenth of a period, because a shorter time has too few samples to
     * give a reliable load. */
    return (double)times->cpu_ns[cell] / (double)MAX(data_ns, TOTAL_PERIOD_NS / 10);
}

/* Moves the time in the cells to the track's buckets, and leaves the cells at 0. */
static void move_to_buckets(const struct builder *builder, struct cell_times *times,
                            struct track *track)
{
    const struct timeline *timeline = builder->timeline;
    struct grid buckets = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count};
    for (uint32_t cell = times->first; cell < times->end; cell++) {
        if (!times->cpu_ns[cell])
            continue;
        struct range span = cell_range(builder, cell);
        double load = cell_load(builder, times, cell);
        uint32_t index;
        for (int64_t part_ns; grid_take(buckets, &span, &index, &part_ns);) {
            int64_t share_ns = take_covered_share(builder, &times->cpu_ns[cell], part_ns, span);
            if (!share_ns)
                continue;
            struct bucket *bucket = track_ensure_bucket(track, index);
            bucket->cpu_ns += share_ns;
            bucket->load = MAX(bucket->load, load);
        }
    }
    times->first = times->end = 0;
}

/* Returns the cell with the highest load of those that last at least `min_ns`. */
static struct peak busiest_cell(const struct builder *builder, int64_t min_ns)
{
    struct peak peak = {0};
    for (uint32_t cell = builder->total.first; cell < builder->total.end; cell++) {
        struct range range = cell_range(builder, cell);
        double load = cell_load(builder, &builder->total, cell);
        if (load > peak.load && range.until_ns - range.since_ns >= min_ns)
            peak = (struct peak){range, load};
    }
    return peak;
}

/* Returns the time around a short period in which the load stays near that period's. */
static struct range widen_peak(const struct builder *builder, struct range period)
{
    struct range range = builder->timeline->range;
    int64_t context_ns = PEAK_CONTEXT_PERIODS * TOTAL_PERIOD_NS;
    int64_t since_ns = MAX(period.since_ns - context_ns, range.since_ns);
    int64_t until_ns = MIN(period.until_ns + context_ns, range.until_ns);
    struct grid grid = {period_start_ns(builder->phase_ns, since_ns), TOTAL_PERIOD_NS, 0};
    grid.count = (uint32_t)((until_ns - 1 - grid.start_ns) / grid.step_ns + 1);
    g_autofree double *loads = g_new(double, grid.count);
    for (uint32_t i = 0; i < grid.count; i++)
        loads[i] =
            cell_load(builder, &builder->total, cell_at(builder, grid.start_ns + i * grid.step_ns));
    loads[grid_cell_at(grid, period.since_ns)] =
        cell_load(builder, &builder->total, cell_at(builder, period.since_ns));
    return grid_find_peak(grid, loads);
}

/* Short periods have higher peaks than long ones. In a month whose last minutes have short periods,
 * the highest load of all would nearly always be there. */
static void find_peaks(const struct builder *builder)
{
    struct timeline *timeline = builder->timeline;
    struct range cell = busiest_cell(builder, 0).range;
    int64_t length_ns = cell.until_ns - cell.since_ns;
    timeline->peak_period_ns = MAX(length_ns, TOTAL_PERIOD_NS);
    timeline->peak = length_ns && length_ns <= TOTAL_PERIOD_NS ? widen_peak(builder, cell) : cell;
    if (timeline->peak_period_ns < timeline->period_ns)
        timeline->long_peak = busiest_cell(builder, timeline->period_ns);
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
        struct spread spread = spread_of_wait(&at.sample);
        uint32_t index;
        for (int64_t share_ns; spread_take(&spread, buckets, &index, &share_ns);) {
            track_add_wait(*track, index, flags, share_ns);
            track_add_wait(timeline->total, index, flags, share_ns);
        }
    }
}

/* Chains the totals of each group, so that they need no sorting. */
static void add_tracks(struct builder *builder, GHashTable *by_name, const GPtrArray *totals,
                       const struct profile *profile, enum grouping by)
{
    g_autofree uint32_t *groups = process_groups_new(profile, by);
    uint32_t group_count = dictionary_count(profile->dictionary, ENTRY_STRING) + 1;
    g_autofree guint *first = g_new0(guint, group_count); /* both hold 1 + an index in `totals` */
    g_autofree guint *next = g_new(guint, totals->len);
    for (guint i = totals->len; i--;) {
        uint32_t group = groups[((const struct event *)totals->pdata[i])->process];
        next[i] = first[group];
        first[group] = i + 1;
    }
    for (uint32_t group = 0; group < group_count; group++) {
        for (guint at = first[group]; at; at = next[at - 1])
            add_total(builder, totals->pdata[at - 1]);
        if (first[group])
            move_to_buckets(builder, &builder->name,
                            ensure_track(builder->timeline, by_name, group_name(profile, group)));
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
    int64_t phase_ns = find_phase_ns(timeline->range, totals);
    g_autoptr(GArray) edges = find_edges(timeline, phase_ns, totals);
    g_autofree int64_t *name_ns = g_new0(int64_t, edges->len);
    g_autofree int64_t *total_ns = g_new0(int64_t, edges->len);
    scoped(coverage) coverage = coverage_new(timeline->gaps, timeline->range, 0);
    struct builder builder = {
        .timeline = timeline,
        .coverage = coverage,
        .phase_ns = phase_ns,
        .edges_ns = (const int64_t *)edges->data,
        .cell_count = edges->len - 1,
        .name.cpu_ns = name_ns,
        .total.cpu_ns = total_ns,
    };
    timeline->period_ns = MAX(timeline->period_ns, TOTAL_PERIOD_NS);

    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    add_tracks(&builder, by_name, totals, profile, view->filters->by);
    find_peaks(&builder);
    move_to_buckets(&builder, &builder.total, timeline->total);
    add_waits(timeline, by_name, view);
}
