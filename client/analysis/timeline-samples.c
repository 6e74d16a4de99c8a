/* Tracks from samples, with the functions that dominate them. A sample is spread over the time that
 * it stands for, so that a steady load draws level whatever the buckets' length. */
#include <math.h>

#include "client/analysis/timeline-coverage.h"
#include "client/analysis/track-plan.h"
#include "client/analysis/track.h"
#include "client/model/view-samples.h"

/* Another function must win by this many whole buckets to begin a stretch of its own. */
#define SWITCH_COST 1.0
/* A bucket with fewer samples counts for less than a whole one in that contest. */
#define WHOLE_BUCKET_SAMPLES 8
/* A stretch ends at a pause of more buckets than this. */
#define PAUSE_MAX_BUCKETS 8
/* A function dominates a stretch when it leads, with more than this part of the time. */
#define DOMINANT_PART (1.0 / 3)
/* On a CPU, its part must be above that by this many standard deviations, in enough samples. */
#define DOMINANT_DEVIATIONS 3
#define STRETCH_MIN_SAMPLES 8
/* From here on a share's standard deviation is under ten points. */
#define FIRM_SHARE_MIN_SAMPLES 30
/* A load is measured over at least this part of a bucket: in a sliver, one sample is a full CPU. */
#define LOAD_MIN_PART 0.25
/* The candidate that wins where no function dominates. */
#define NO_FUNCTION UINT32_MAX
#define PREFETCH_SAMPLES 16

/* One function's time in one bucket of the track that is being filled. */
struct share {
    uint16_t is_wait;
    uint16_t bucket;
    uint32_t function;
    int64_t time_ns; /* not part of the key */
};
#define SHARE_KEY_BYTES offsetof(struct share, time_ns)

/* What a stack's time counts for. */
struct credit {
    uint32_t function;
    enum colour colour;
};

struct member {
    uint32_t sample; /* its index in the profile */
    uint32_t stack;
};

/* Tracks are filled one at a time, which keeps the shares few enough for the cache. */
struct filling {
    struct timeline *timeline;
    const struct view *view;
    struct grid grid;
    GPtrArray *members;     /* for each track, an array of struct member */
    struct credit *credits; /* by stack */

    double all_squared_weights; /* of the samples on a CPU, in ns² */

    struct track *track;
    struct intern_table shares;
    double *squared_weights; /* the track's, by bucket */
};

/* The innermost function in user space; failing that, in the kernel. */
static uint32_t blame(const struct view *view, uint32_t path)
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

static void add_share(struct intern_table *shares, struct share share, int64_t time_ns)
{
    uint32_t hash = intern_table_hash(shares, &share, SHARE_KEY_BYTES);
    uint32_t id = intern_table_find(shares, &share, SHARE_KEY_BYTES, hash, intern_table_starts_with)
                      ?: intern_table_insert(shares, &share, hash);
    ((struct share *)intern_table_entry(shares, id))->time_ns += time_ns;
}

static int64_t find_share_ns(const struct intern_table *shares, struct share share)
{
    uint32_t hash = intern_table_hash(shares, &share, SHARE_KEY_BYTES);
    uint32_t id =
        intern_table_find(shares, &share, SHARE_KEY_BYTES, hash, intern_table_starts_with);
    return ((struct share *)intern_table_entry(shares, id))->time_ns;
}

static int64_t *time_in(struct track *track, uint32_t index, bool is_wait)
{
    struct bucket *bucket = track_touch(track, index);
    return is_wait ? &bucket->off_cpu_ns : &bucket->cpu_ns;
}

/* Boyer and Moore's vote for a majority. */
static void add_highlight(struct bucket *bucket, enum colour colour, int64_t time_ns)
{
    bucket->highlighted_ns += time_ns;
    bucket->colour_lead_ns += colour == bucket->colour ? time_ns : -time_ns;
    if (bucket->colour_lead_ns < 0) {
        bucket->colour = colour;
        bucket->colour_lead_ns = -bucket->colour_lead_ns;
    }
}

static void add_sample(struct filling *filling, const struct sample *sample, struct credit credit)
{
    enum colour colour = credit.colour;
    struct share share = {.is_wait = !!(sample->flags & SAMPLE_OFF_CPU),
                          .function = credit.function};
    struct track *track = filling->track;
    int64_t since_ns = sample->time_ns - (share.is_wait ? 0 : sample->weight_ns / 2);
    struct range span = {since_ns, since_ns + sample->weight_ns};
    uint32_t index;
    for (int64_t part_ns; grid_take(filling->grid, &span, &index, &part_ns);) {
        share.bucket = (uint16_t)index;
        add_share(&filling->shares, share, part_ns);
        *time_in(track, index, share.is_wait) += part_ns;
        *time_in(filling->timeline->total, index, share.is_wait) += part_ns;
        if (share.is_wait)
            continue;
        filling->squared_weights[index] += (double)part_ns * (double)sample->weight_ns;
        filling->all_squared_weights += (double)part_ns * (double)sample->weight_ns;
        if (colour != COLOUR_NONE) {
            add_highlight(track_touch(track, index), colour, part_ns);
            add_highlight(track_touch(filling->timeline->total, index), colour, part_ns);
        }
    }
}

/* A function, and the best-scoring way to reach the present bucket in a stretch of it. */
struct candidate {
    uint32_t function;
    uint32_t first;
    double score;
};

/* How many samples of one weight would tell as much as those that make up `time_ns` in these
 * buckets. Waits are timed, so chance plays no part in them. */
static double count_samples(const struct filling *filling, bool is_wait, uint32_t first,
                            uint32_t last, int64_t time_ns)
{
    if (is_wait)
        return INFINITY;
    double squared_weights = 0;
    for (uint32_t index = first; index <= last; index++)
        squared_weights += filling->squared_weights[index];
    return (double)time_ns * (double)time_ns / squared_weights;
}

static bool is_dominant(double part, double samples)
{
    double deviation = sqrt(DOMINANT_PART * (1 - DOMINANT_PART) / samples);
    return round(samples) >= STRETCH_MIN_SAMPLES &&
           part > DOMINANT_PART + DOMINANT_DEVIATIONS * deviation;
}

/* Moves one end inwards, to the nearest bucket in which the stretch's function has time. */
static void trim_end(struct filling *filling, struct share key, struct stretch *stretch,
                     uint32_t *end, int step)
{
    key.function = stretch->function;
    for (key.bucket = (uint16_t)*end; !find_share_ns(&filling->shares, key);
         key.bucket = (uint16_t)(*end += step))
        stretch->total_ns -= *time_in(filling->track, *end, key.is_wait);
}

/* Puts it before the stretches that the track has, if one of the candidates dominates it. */
static void keep_stretch(struct filling *filling, struct share key, const GArray *candidates,
                         struct stretch stretch)
{
    for (guint i = 0; i < candidates->len; i++) {
        key.function = g_array_index(candidates, struct candidate, i).function;
        int64_t function_ns = 0;
        for (key.bucket = (uint16_t)stretch.first; key.bucket <= stretch.last; key.bucket++)
            function_ns += find_share_ns(&filling->shares, key);
        if (function_ns > stretch.function_ns) {
            stretch.function = key.function;
            stretch.function_ns = function_ns;
        }
    }
    if (!stretch.function_ns)
        return;
    trim_end(filling, key, &stretch, &stretch.first, 1);
    trim_end(filling, key, &stretch, &stretch.last, -1);
    double samples =
        count_samples(filling, key.is_wait, stretch.first, stretch.last, stretch.total_ns);
    stretch.is_share_firm = round(samples) >= FIRM_SHARE_MIN_SAMPLES;
    if (is_dominant((double)stretch.function_ns / (double)stretch.total_ns, samples))
        g_array_prepend_val(key.is_wait ? filling->track->waits : filling->track->stretches,
                            stretch);
}

/* Makes a stretch of each busy part of those buckets. */
static void add_stretches(struct filling *filling, struct share key, const GArray *candidates,
                          uint32_t first, uint32_t last)
{
    struct stretch stretch = {0};
    for (uint32_t index = last + 1; index-- > first;) {
        int64_t time_ns = *time_in(filling->track, index, key.is_wait);
        if (time_ns) {
            stretch.last = stretch.total_ns ? stretch.last : index;
            stretch.first = index;
            stretch.total_ns += time_ns;
        }
        if (index > first && stretch.first <= index + PAUSE_MAX_BUCKETS)
            continue;
        if (stretch.total_ns)
            keep_stretch(filling, key, candidates, stretch);
        stretch = (struct stretch){0};
    }
}

/* Viterbi's algorithm: each bucket's own winner would flicker with sampling noise. */
static void find_stretches(struct filling *filling, struct share key, GArray *candidates)
{
    struct track *track = filling->track;
    uint32_t count = track->buckets->len;
    g_autofree struct candidate *best = g_new0(struct candidate, count);
    for (uint32_t i = 0; i < count; i++) {
        key.bucket = (uint16_t)(track->first_bucket + i);
        int64_t time_ns = *time_in(track, key.bucket, key.is_wait);
        double samples =
            time_ns ? count_samples(filling, key.is_wait, key.bucket, key.bucket, time_ns) : 0;
        double worth = MIN(samples / WHOLE_BUCKET_SAMPLES, 1);
        double fresh_score = i ? best[i - 1].score - SWITCH_COST : 0;
        for (guint j = 0; j < candidates->len; j++) {
            struct candidate *candidate = &g_array_index(candidates, struct candidate, j);
            if (candidate->score <= fresh_score)
                *candidate = (struct candidate){candidate->function, i, fresh_score};
            key.function = candidate->function;
            if (candidate->function == NO_FUNCTION)
                candidate->score += worth * DOMINANT_PART;
            else if (time_ns)
                candidate->score +=
                    worth * (double)find_share_ns(&filling->shares, key) / (double)time_ns;
            if (!j || candidate->score > best[i].score)
                best[i] = *candidate;
        }
    }
    for (uint32_t end = count; end; end = best[end - 1].first)
        add_stretches(filling, key, candidates, track->first_bucket + best[end - 1].first,
                      track->first_bucket + end - 1);
}

static void add_candidate(GArray *candidates, uint32_t function)
{
    for (guint i = 0; i < candidates->len; i++)
        if (g_array_index(candidates, struct candidate, i).function == function)
            return;
    g_array_append_vals(candidates, &(struct candidate){.function = function}, 1);
}

/* Candidates are the functions that win a bucket. */
static void add_all_stretches(struct filling *filling, bool is_wait)
{
    const struct track *track = filling->track;
    g_autofree uint32_t *winners = g_new0(uint32_t, (size_t)track->buckets->len + 1);
    const struct share *shares = intern_table_entry(&filling->shares, 0);
    for (uint32_t id = 1; id <= filling->shares.count; id++) {
        uint32_t *winner = &winners[shares[id].bucket - track->first_bucket];
        if (shares[id].is_wait == is_wait && shares[id].time_ns > shares[*winner].time_ns)
            *winner = id;
    }
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (guint i = 0; i < track->buckets->len; i++)
        if (winners[i])
            add_candidate(candidates, shares[winners[i]].function);
    if (!candidates->len)
        return;
    add_candidate(candidates, NO_FUNCTION);
    find_stretches(filling, (struct share){.is_wait = is_wait}, candidates);
}

static void fill_track(struct filling *filling, struct track *track, const GArray *members)
{
    filling->track = track;
    intern_table_init(&filling->shares, sizeof(struct share));
    for (guint i = 0; i < members->len; i++) {
        struct member coming =
            g_array_index(members, struct member, MIN(i + PREFETCH_SAMPLES, members->len - 1));
        view_prefetch_sample(filling->view, coming.sample);
        __builtin_prefetch(&filling->credits[coming.stack]);

        struct member member = g_array_index(members, struct member, i);
        struct sample sample = view_sample_at(filling->view, member.sample).sample;
        add_sample(filling, &sample, filling->credits[member.stack]);
    }
    add_all_stretches(filling, false);
    add_all_stretches(filling, true);
    intern_table_clear(&filling->shares);
    memset(filling->squared_weights + track->first_bucket, 0, track->buckets->len * sizeof(double));
}

static struct credit *credit_stacks(const struct view *view)
{
    uint32_t count = view_stack_count(view);
    struct credit *credits = g_new0(struct credit, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        __builtin_prefetch(
            view_path(view, view_stack(view, MIN(id + PREFETCH_SAMPLES, count))->path));
        uint32_t path = view_stack(view, id)->path;
        credits[id] = (struct credit){blame(view, path), view_path_colour(view, path)};
    }
    return credits;
}

static void sort_into_tracks(struct filling *filling, const uint32_t *track_of_thread)
{
    for (guint i = 0; i < filling->timeline->tracks->len; i++)
        g_ptr_array_add(filling->members, g_array_new(FALSE, FALSE, sizeof(struct member)));
    for (struct sample_cursor at = {0}; view_next_sample(filling->view, &at);) {
        struct member member = {at.index, at.stack};
        g_array_append_val(filling->members->pdata[track_of_thread[at.sample.thread] - 1], member);
    }
}

/* By bucket: the time that its CPU time is divided by. */
static double *find_divisors_ns(const struct filling *filling)
{
    const struct timeline *timeline = filling->timeline;
    double cpu_ns = 1;
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        cpu_ns += (double)track_bucket(timeline->total, i).cpu_ns;
    double usual_weight_ns = filling->all_squared_weights / cpu_ns;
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

void timeline_fill_from_samples(struct timeline *timeline, const struct view *view)
{
    g_autofree struct credit *credits = credit_stacks(view);
    g_autofree double *squared_weights = g_new0(double, timeline->bucket_count);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct filling filling = {
        .timeline = timeline,
        .view = view,
        .grid = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count},
        .members = members,
        .credits = credits,
        .squared_weights = squared_weights,
    };
    timeline->process_tree = process_tree_new(view);
    scoped(track_plan) plan =
        track_plan_new(view, timeline->process_tree, timeline->kind, timeline->brief_ns);
    g_ptr_array_extend_and_steal(timeline->tracks, g_steal_pointer(&plan->tracks));
    sort_into_tracks(&filling, plan->track_of_thread);
    for (guint i = 0; i < members->len; i++)
        fill_track(&filling, timeline->tracks->pdata[i], members->pdata[i]);

    g_autofree double *divisors_ns = find_divisors_ns(&filling);
    set_loads(timeline->total, divisors_ns);
    g_ptr_array_foreach(timeline->tracks, set_loads, divisors_ns);
    g_autofree double *loads = g_new(double, timeline->bucket_count);
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        loads[i] = track_bucket(timeline->total, i).load;
    timeline->peak = grid_find_peak(filling.grid, loads);
}
