#include "client/analysis/timeline-stretches.h"

#include <math.h>

/* The penalty for starting a new stretch. A function scores up to 1 in each bucket, and must gain
 * this much on the leading function to get its own stretch. */
#define SWITCH_COST 1.0
/* A bucket with fewer samples than this has proportionally less influence on the choice of
 * stretches. */
#define WHOLE_BUCKET_SAMPLES 8
/* A stretch ends at an idle period longer than this. */
#define PAUSE_MAX_BUCKETS 8
/* A function dominates a stretch if it has the most time, and more than this fraction of the
 * time. */
#define DOMINANT_PART (1.0 / 3)
/* For sampled time, the fraction must exceed DOMINANT_PART by this many standard deviations, and
 * the stretch needs at least STRETCH_MIN_SAMPLES samples. */
#define DOMINANT_DEVIATIONS 3
#define STRETCH_MIN_SAMPLES 8
/* With this many samples, the standard deviation of a share is under ten percentage points. */
#define FIRM_SHARE_MIN_SAMPLES 30
/* A placeholder among the candidate functions of a stretch. It wins where no function dominates. */
#define NO_FUNCTION UINT32_MAX

/* One function's time of one kind in one bucket. */
struct share {
    uint16_t kind; /* enum time_kind */
    uint16_t bucket;
    uint32_t function;
    int64_t time_ns; /* not part of the key */
};
#define SHARE_KEY_BYTES offsetof(struct share, time_ns)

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

/* A state of the Viterbi search in find_stretches(). `score` is the best score of any division of
 * the buckets so far whose last stretch belongs to `function`. That stretch starts at bucket
 * `first`. */
struct candidate {
    uint32_t function;
    uint32_t first;
    double score;
};

/* Returns the effective sample size of `time_ns` in these buckets: the number of equally weighted
 * samples that would have the same variance. Timed waits have no variance, so their effective size
 * is infinite. */
static double count_samples(const struct stretch_finder *finder, enum time_kind kind,
                            uint32_t first, uint32_t last, int64_t time_ns)
{
    double squared_weights = 0;
    for (uint32_t index = first; index <= last; index++)
        squared_weights += finder->squared_weights[index][kind];
    return squared_weights > 0 ? (double)time_ns * (double)time_ns / squared_weights : INFINITY;
}

static bool is_dominant(double part, double samples)
{
    double deviation = sqrt(DOMINANT_PART * (1 - DOMINANT_PART) / samples);
    return round(samples) >= STRETCH_MIN_SAMPLES &&
           part > DOMINANT_PART + DOMINANT_DEVIATIONS * deviation;
}

/* Moves one end of the stretch inwards, to the nearest bucket in which the stretch's function has
 * time. */
static void trim_end(struct stretch_finder *finder, struct share key, struct stretch *stretch,
                     uint32_t *end, int step)
{
    key.function = stretch->function;
    for (key.bucket = (uint16_t)*end; !find_share_ns(&finder->shares, key);
         key.bucket = (uint16_t)(*end += step))
        stretch->total_ns -= track_time_ns(finder->track, key.kind, *end);
}

/* Prepends the stretch to the track's list, if one of the candidates dominates the stretch. */
static void keep_stretch(struct stretch_finder *finder, struct share key, const GArray *candidates,
                         struct stretch stretch)
{
    for (guint i = 0; i < candidates->len; i++) {
        key.function = g_array_index(candidates, struct candidate, i).function;
        int64_t function_ns = 0;
        for (key.bucket = (uint16_t)stretch.first; key.bucket <= stretch.last; key.bucket++)
            function_ns += find_share_ns(&finder->shares, key);
        if (function_ns > stretch.function_ns) {
            stretch.function = key.function;
            stretch.function_ns = function_ns;
        }
    }
    if (!stretch.function_ns)
        return;
    trim_end(finder, key, &stretch, &stretch.first, 1);
    trim_end(finder, key, &stretch, &stretch.last, -1);
    double samples = count_samples(finder, key.kind, stretch.first, stretch.last, stretch.total_ns);
    stretch.is_share_firm = round(samples) >= FIRM_SHARE_MIN_SAMPLES;
    if (is_dominant((double)stretch.function_ns / (double)stretch.total_ns, samples))
        g_array_prepend_val(track_stretches(finder->track, key.kind), stretch);
}

/* Splits the buckets from `first` to `last` at idle periods, and tries each part as a stretch. */
static void add_stretches(struct stretch_finder *finder, struct share key, const GArray *candidates,
                          uint32_t first, uint32_t last)
{
    struct stretch stretch = {0};
    for (uint32_t index = last + 1; index-- > first;) {
        int64_t time_ns = track_time_ns(finder->track, key.kind, index);
        if (time_ns) {
            stretch.last = stretch.total_ns ? stretch.last : index;
            stretch.first = index;
            stretch.total_ns += time_ns;
        }
        if (index > first && stretch.first <= index + PAUSE_MAX_BUCKETS)
            continue;
        if (stretch.total_ns)
            keep_stretch(finder, key, candidates, stretch);
        stretch = (struct stretch){0};
    }
}

/* Divides the track into stretches with the Viterbi algorithm. Simply taking each bucket's top
 * function would let sampling noise break the stretches up. */
static void find_stretches(struct stretch_finder *finder, struct share key, GArray *candidates)
{
    struct track *track = finder->track;
    uint32_t count = track->buckets->len;
    g_autofree struct candidate *best = g_new0(struct candidate, count);
    for (uint32_t i = 0; i < count; i++) {
        key.bucket = (uint16_t)(track->first_bucket + i);
        int64_t time_ns = track_time_ns(track, key.kind, key.bucket);
        double samples =
            time_ns ? count_samples(finder, key.kind, key.bucket, key.bucket, time_ns) : 0;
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
                    worth * (double)find_share_ns(&finder->shares, key) / (double)time_ns;
            if (!j || candidate->score > best[i].score)
                best[i] = *candidate;
        }
    }
    for (uint32_t end = count; end; end = best[end - 1].first)
        add_stretches(finder, key, candidates, track->first_bucket + best[end - 1].first,
                      track->first_bucket + end - 1);
}

static void add_candidate(GArray *candidates, uint32_t function)
{
    for (guint i = 0; i < candidates->len; i++)
        if (g_array_index(candidates, struct candidate, i).function == function)
            return;
    g_array_append_vals(candidates, &(struct candidate){.function = function}, 1);
}

/* The candidates are the functions that have the most time in at least one bucket. */
static void add_all_stretches(struct stretch_finder *finder, enum time_kind kind)
{
    const struct track *track = finder->track;
    g_autofree uint32_t *winners = g_new0(uint32_t, (size_t)track->buckets->len + 1);
    const struct share *shares = intern_table_entry(&finder->shares, 0);
    for (uint32_t id = 1; id <= finder->shares.count; id++) {
        uint32_t *winner = &winners[shares[id].bucket - track->first_bucket];
        if (shares[id].kind == kind && shares[id].time_ns > shares[*winner].time_ns)
            *winner = id;
    }
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (guint i = 0; i < track->buckets->len; i++)
        if (winners[i])
            add_candidate(candidates, shares[winners[i]].function);
    if (!candidates->len)
        return;
    add_candidate(candidates, NO_FUNCTION);
    find_stretches(finder, (struct share){.kind = kind}, candidates);
}

void stretch_finder_init(struct stretch_finder *finder, struct track *track, uint32_t bucket_count)
{
    finder->track = track;
    finder->squared_weights = g_malloc0_n(bucket_count, sizeof *finder->squared_weights);
    intern_table_init(&finder->shares, sizeof(struct share));
}

void stretch_finder_add(struct stretch_finder *finder, enum time_kind kind, int64_t draw_ns,
                        uint32_t function, uint32_t bucket, int64_t part_ns)
{
    add_share(&finder->shares, (struct share){kind, (uint16_t)bucket, function, 0}, part_ns);
    finder->squared_weights[bucket][kind] += (double)part_ns * (double)draw_ns;
}

void stretch_finder_finish(struct stretch_finder *finder)
{
    for (enum time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        add_all_stretches(finder, kind);
    intern_table_clear(&finder->shares);
    g_free(finder->squared_weights);
}
