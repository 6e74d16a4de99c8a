/* Fills a timeline's tracks from samples. Each sample is spread over the time that it stands for,
 * so that a steady load looks level at any bucket length. A CPU sample is centred on its time, and
 * a wait starts at its time. timeline-thinning.h places the heavy samples of thinned history. */
#include "client/analysis/timeline-stretches.h"
#include "client/analysis/timeline-thinning.h"
#include "client/analysis/track-plan.h"
#include "client/analysis/track.h"
#include "client/model/view-samples.h"
#include "client/model/wait-frame.h"

/* A bucket's load is its CPU time divided by its time outside gaps, but the divisor is at least
 * this fraction of the bucket. In a bucket that is nearly all gap, one sample would otherwise look
 * like a busy CPU. */
#define LOAD_MIN_PART 0.25
#define PREFETCH_SAMPLES 16

/* The function and the highlight that a stack's time is attributed to. */
struct attribution {
    uint32_t function;
    uint32_t wait_function; /* for a wait that is not idle: the program's own function */
    enum colour colour;
    uint32_t flags;
};

struct track_sample {
    uint32_t sample; /* for view_sample_at() */
    uint32_t stack;
};

struct builder {
    struct timeline *timeline;
    const struct view *view;
    struct grid grid;
    GPtrArray *track_samples;         /* for each track, an array of struct track_sample */
    struct attribution *attributions; /* indexed by the view's stack id */

    /* These are summed over the CPU samples that are centred on their time. */
    double centred_ns;
    double centred_squared_weights; /* in ns² */

    struct track *track;
    struct stretch_finder stretches;
    struct spreader spreader;
};

/* Returns the innermost user function on the path. If there is none, returns the innermost function
 * other than "[off-cpu]". */
static uint32_t attributed_function(const struct view *view, uint32_t path)
{
    uint32_t fallback = 0;
    for (uint32_t id = path; id; id = view_path(view, id)->parent) {
        uint32_t function = view_path(view, id)->function;
        enum function_kind kind = view_function(view, function)->kind;
        if (kind == FUNCTION_USER)
            return function;
        if (!fallback && kind != FUNCTION_OFF_CPU)
            fallback = function;
    }
    return fallback;
}

/* Picks the bucket's colour with the Boyer-Moore majority vote. */
static void add_highlight(struct bucket *bucket, enum colour colour, int64_t time_ns)
{
    bucket->highlighted_ns += time_ns;
    bucket->colour_lead_ns += colour == bucket->colour ? time_ns : -time_ns;
    if (bucket->colour_lead_ns < 0) {
        bucket->colour = colour;
        bucket->colour_lead_ns = -bucket->colour_lead_ns;
    }
}

/* Returns the weight of one draw. In full detail, a sample with a count is several that were merged
 * to save memory. */
static int64_t draw_ns(const struct builder *builder, const struct sample *sample)
{
    return sample->count && !builder->view->summary.thinning.dropped
               ? sample->weight_ns / sample->count
               : sample->weight_ns;
}

static struct spread spread_cpu_sample(struct builder *builder, const struct sample *sample)
{
    struct spread spread = {.left_ns = sample->weight_ns};
    const struct process *process = process_tree_find(
        builder->timeline->process_tree,
        dictionary_thread(builder->view->profile->dictionary, sample->thread)->process);
    if (spreader_find_step(&builder->spreader, sample, process, &spread.span))
        return spread;
    spread.span.since_ns = sample->time_ns - sample->weight_ns / 2;
    spread.span.until_ns = spread.span.since_ns + sample->weight_ns;
    builder->centred_ns += (double)sample->weight_ns;
    builder->centred_squared_weights +=
        (double)sample->weight_ns * (double)draw_ns(builder, sample);
    return spread;
}

static void add_cpu_sample(struct builder *builder, const struct sample *sample,
                           struct attribution attribution)
{
    enum colour colour = attribution.colour;
    struct track *track = builder->track;
    struct spread spread = spread_cpu_sample(builder, sample);
    uint32_t index;
    for (int64_t part_ns; spread_take(&spread, builder->grid, &index, &part_ns);) {
        stretch_finder_add(&builder->stretches, TIME_ON_CPU, draw_ns(builder, sample),
                           attribution.function, index, part_ns);
        track_ensure_bucket(track, index)->cpu_ns += part_ns;
        track_ensure_bucket(builder->timeline->total, index)->cpu_ns += part_ns;
        if (colour != COLOUR_NONE) {
            add_highlight(track_ensure_bucket(track, index), colour, part_ns);
            add_highlight(track_ensure_bucket(builder->timeline->total, index), colour, part_ns);
        }
    }
}

static void add_wait(struct builder *builder, const struct sample *wait,
                     struct attribution attribution)
{
    struct spread spread = spread_of_wait(wait);
    int64_t drawn_ns = wait->flags & SAMPLE_SUMMED ? wait->weight_ns : 0;
    uint32_t index;
    for (int64_t share_ns; spread_take(&spread, builder->grid, &index, &share_ns);) {
        track_add_wait(builder->track, index, attribution.flags, share_ns);
        track_add_wait(builder->timeline->total, index, attribution.flags, share_ns);
        stretch_finder_add(&builder->stretches, TIME_WAITING, drawn_ns, attribution.function, index,
                           share_ns);
        if (!(attribution.flags & SAMPLE_IDLE))
            stretch_finder_add(&builder->stretches, TIME_STALLED, drawn_ns,
                               attribution.wait_function, index, share_ns);
    }
}

static void count_heavy_samples(struct builder *builder, const GArray *track_samples)
{
    for (guint i = 0; builder->timeline->thinned->len && i < track_samples->len; i++) {
        guint index = g_array_index(track_samples, struct track_sample, i).sample;
        struct sample sample = view_sample_at(builder->view, index).sample;
        if (!(sample.flags & SAMPLE_OFF_CPU))
            spreader_count(&builder->spreader, &sample);
    }
}

static void fill_track(struct builder *builder, struct track *track, const GArray *track_samples)
{
    builder->track = track;
    stretch_finder_init(&builder->stretches, track, builder->grid.count);
    spreader_init(&builder->spreader, builder->timeline->thinned);
    count_heavy_samples(builder, track_samples);
    for (guint i = 0; i < track_samples->len; i++) {
        struct track_sample upcoming = g_array_index(
            track_samples, struct track_sample, MIN(i + PREFETCH_SAMPLES, track_samples->len - 1));
        view_prefetch_sample(builder->view, upcoming.sample);
        __builtin_prefetch(&builder->attributions[upcoming.stack]);

        struct track_sample track_sample = g_array_index(track_samples, struct track_sample, i);
        struct sample sample = view_sample_at(builder->view, track_sample.sample).sample;
        (sample.flags & SAMPLE_OFF_CPU ? add_wait : add_cpu_sample)(
            builder, &sample, builder->attributions[track_sample.stack]);
    }
    spreader_clear(&builder->spreader);
    stretch_finder_finish(&builder->stretches);
}

static struct attribution *attribute_stacks(const struct view *view)
{
    uint32_t count = view_stack_count(view);
    struct attribution *attributions = g_new0(struct attribution, (size_t)count + 1);
    scoped(wait_frames) frames = wait_frames_new(view);
    for (uint32_t id = 1; id <= count; id++) {
        __builtin_prefetch(
            view_path(view, view_stack(view, MIN(id + PREFETCH_SAMPLES, count))->path));
        const struct view_stack *stack = view_stack(view, id);
        attributions[id] = (struct attribution){
            .function = attributed_function(view, stack->path),
            .colour = view_path_colour(view, stack->path),
            .flags = stack->flags,
        };
        if ((stack->flags & (SAMPLE_OFF_CPU | SAMPLE_IDLE)) == SAMPLE_OFF_CPU)
            attributions[id].wait_function = wait_frames_find(frames, id).function;
    }
    return attributions;
}

static void sort_into_tracks(struct builder *builder, const uint32_t *track_of_thread)
{
    for (guint i = 0; i < builder->timeline->tracks->len; i++)
        g_ptr_array_add(builder->track_samples,
                        g_array_new(FALSE, FALSE, sizeof(struct track_sample)));
    for (struct sample_cursor at = {0}; view_next_sample(builder->view, &at);) {
        struct track_sample track_sample = {at.index, at.stack};
        uint32_t track = track_of_thread[at.sample.thread] - 1;
        g_array_append_val(builder->track_samples->pdata[track], track_sample);
        builder->timeline->track_of_thread[at.sample.thread] =
            builder->timeline->tracks->pdata[track];
    }
}

/* Returns, for each bucket, the time that its CPU time is divided by to give a load. */
static double *find_divisors_ns(const struct builder *builder)
{
    const struct timeline *timeline = builder->timeline;
    double usual_weight_ns = builder->centred_squared_weights / (builder->centred_ns + 1);
    scoped(coverage) coverage =
        coverage_new(timeline->gaps, timeline->range, (int64_t)(usual_weight_ns / 2));
    double bucket_ns = (double)timeline->bucket_ns;
    double *divisors_ns = g_new(double, timeline->bucket_count);
    for (uint32_t i = 0; i < timeline->bucket_count; i++) {
        double data_ns = (double)coverage_data_ns(coverage, timeline_bucket_range(timeline, i));
        divisors_ns[i] = data_ns > 0 ? MAX(data_ns, LOAD_MIN_PART * bucket_ns) : bucket_ns;
    }
    return divisors_ns;
}

static void set_loads(void *pointer, void *context)
{
    struct track *track = pointer;
    const double *divisors_ns = context;
    for (guint i = 0; i < track->buckets->len; i++) {
        struct bucket *bucket = &g_array_index(track->buckets, struct bucket, i);
        bucket->load = (double)bucket->cpu_ns / divisors_ns[track->first_bucket + i];
    }
}

static void find_peak(struct timeline *timeline, struct grid grid)
{
    g_autofree double *loads = g_new(double, timeline->bucket_count);
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        loads[i] = track_bucket(timeline->total, i).load;
    struct range peak = grid_find_peak(grid, loads);
    timeline->peak_period_ns = timeline->bucket_ns;
    int64_t middle_ns = peak.since_ns + (peak.until_ns - peak.since_ns) / 2;
    const struct thinned_period *period = thinned_period_at(timeline->thinned, middle_ns);
    struct range cell = period ? thinned_period_cell(period, middle_ns) : peak;
    timeline->peak =
        (struct range){MIN(peak.since_ns, cell.since_ns), MAX(peak.until_ns, cell.until_ns)};
}

void timeline_fill_from_samples(struct timeline *timeline, const struct view *view)
{
    g_autofree struct attribution *attributions = attribute_stacks(view);
    g_autoptr(GPtrArray) track_samples =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct builder builder = {
        .timeline = timeline,
        .view = view,
        .grid = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count},
        .track_samples = track_samples,
        .attributions = attributions,
    };
    timeline->process_tree = process_tree_new(view);
    scoped(track_plan) plan =
        track_plan_new(view, timeline->process_tree, timeline->kind, timeline->brief_ns);
    g_ptr_array_extend_and_steal(timeline->tracks, g_steal_pointer(&plan->tracks));
    sort_into_tracks(&builder, plan->track_of_thread);
    for (guint i = 0; i < track_samples->len; i++)
        fill_track(&builder, timeline->tracks->pdata[i], track_samples->pdata[i]);

    g_autofree double *divisors_ns = find_divisors_ns(&builder);
    set_loads(timeline->total, divisors_ns);
    g_ptr_array_foreach(timeline->tracks, set_loads, divisors_ns);
    find_peak(timeline, builder.grid);
}
