/* Tracks from samples, with the functions that dominate them. A sample is spread over the time that
 * it stands for, so that a steady load draws level whatever the buckets' length. */
#include "client/analysis/track.h"

/* Another function must win by this many whole buckets to begin a stretch of its own. */
#define SWITCH_COST 1.0
/* A stretch ends at a pause of more buckets than this. */
#define PAUSE_MAX_BUCKETS 8
/* A function dominates a stretch when it leads, with more than this part of the time. */
#define DOMINANT_PART (1.0 / 3)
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
    uint32_t *track_of_thread; /* 1 + its index */
    GHashTable *track_of_task;
    GPtrArray *members;     /* for each track, an array of struct member */
    struct credit *credits; /* by stack */

    struct track *track;
    struct intern_table shares;
};

static uint32_t find_track(struct filling *filling, uint32_t thread_id)
{
    if (filling->track_of_thread[thread_id])
        return filling->track_of_thread[thread_id] - 1;
    struct timeline *timeline = filling->timeline;
    const struct dictionary *dictionary = filling->view->profile->dictionary;
    const struct thread_entry *thread = dictionary_thread(dictionary, thread_id);
    const struct life *life = lineage_life(timeline->lineage, thread->process);
    uint32_t tid = timeline->kind == TRACK_THREAD ? thread->tid : 0;
    /* GLib hashes the low half, so that is made to differ too. */
    uint64_t task = (uint64_t)life->first_entry << 32 | (tid + life->first_entry);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(filling->track_of_task, &task));
    if (!number) {
        struct track *track = track_new(life->name);
        track->life = life;
        track->tid = tid;
        g_ptr_array_add(timeline->tracks, track);
        g_ptr_array_add(filling->members, g_array_new(FALSE, FALSE, sizeof(struct member)));
        number = timeline->tracks->len;
        g_hash_table_insert(filling->track_of_task, g_memdup2(&task, sizeof task),
                            GUINT_TO_POINTER(number));
    }
    filling->track_of_thread[thread_id] = number;
    return number - 1;
}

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
        if (colour != COLOUR_NONE && !share.is_wait) {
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
    if ((double)stretch.function_ns > DOMINANT_PART * (double)stretch.total_ns)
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
        double fresh_score = i ? best[i - 1].score - SWITCH_COST : 0;
        for (guint j = 0; j < candidates->len; j++) {
            struct candidate *candidate = &g_array_index(candidates, struct candidate, j);
            if (candidate->score <= fresh_score)
                *candidate = (struct candidate){candidate->function, i, fresh_score};
            key.function = candidate->function;
            if (time_ns)
                candidate->score += (double)find_share_ns(&filling->shares, key) / (double)time_ns;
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
    if (candidates->len)
        find_stretches(filling, (struct share){.is_wait = is_wait}, candidates);
}

static void fill_track(struct filling *filling, struct track *track, const GArray *members)
{
    const GArray *samples = filling->view->profile->batch->samples;
    filling->track = track;
    intern_table_init(&filling->shares, sizeof(struct share));
    for (guint i = 0; i < members->len; i++) {
        struct member coming =
            g_array_index(members, struct member, MIN(i + PREFETCH_SAMPLES, members->len - 1));
        __builtin_prefetch(&g_array_index(samples, struct sample, coming.sample));
        __builtin_prefetch(&g_array_index(samples, struct sample, coming.sample).flags);
        __builtin_prefetch(&filling->credits[coming.stack]);

        struct member member = g_array_index(members, struct member, i);
        struct sample sample = g_array_index(samples, struct sample, member.sample);
        if (sample.flags & SAMPLE_OFF_CPU)
            view_shown_sample(filling->view, member.sample, &sample);
        add_sample(filling, &sample, filling->credits[member.stack]);
    }
    add_all_stretches(filling, false);
    add_all_stretches(filling, true);
    intern_table_clear(&filling->shares);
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

/* A thread goes by its latest name, and samples are not in order of time. */
static void update_name(struct track *track, const struct dictionary *dictionary,
                        const struct sample *sample)
{
    if (!track->tid || sample->time_ns < track->named_ns)
        return;
    track->named_ns = sample->time_ns;
    uint32_t name = dictionary_thread(dictionary, sample->thread)->name;
    if (name)
        track->name = dictionary_string(dictionary, name);
}

static void sort_into_tracks(struct filling *filling)
{
    for (guint i = 0; i < filling->view->profile->batch->samples->len; i++) {
        struct sample sample;
        struct member member = {i, view_shown_sample(filling->view, i, &sample)};
        if (!member.stack)
            continue;
        uint32_t track = find_track(filling, sample.thread);
        g_array_append_val(filling->members->pdata[track], member);
        update_name(filling->timeline->tracks->pdata[track], filling->view->profile->dictionary,
                    &sample);
    }
}

static void set_loads(void *pointer, void *context)
{
    struct track *track = pointer;
    const struct timeline *timeline = context;
    for (guint i = 0; i < track->buckets->len; i++) {
        struct bucket *bucket = &g_array_index(track->buckets, struct bucket, i);
        bucket->load = (double)bucket->cpu_ns / (double)timeline->bucket_ns;
    }
}

void timeline_fill_from_samples(struct timeline *timeline, const struct view *view)
{
    const struct profile *profile = view->profile;
    size_t thread_count = dictionary_count(profile->dictionary, ENTRY_THREAD);
    g_autofree uint32_t *track_of_thread = g_new0(uint32_t, thread_count + 1);
    g_autofree struct credit *credits = credit_stacks(view);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) track_of_task =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct filling filling = {
        .timeline = timeline,
        .view = view,
        .grid = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count},
        .track_of_thread = track_of_thread,
        .track_of_task = track_of_task,
        .members = members,
        .credits = credits,
    };
    timeline->lineage = lineage_new(view);
    sort_into_tracks(&filling);
    for (guint i = 0; i < members->len; i++)
        fill_track(&filling, timeline->tracks->pdata[i], members->pdata[i]);

    set_loads(timeline->total, timeline);
    g_ptr_array_foreach(timeline->tracks, set_loads, timeline);
    g_autofree int64_t *cpu_ns = g_new(int64_t, timeline->bucket_count);
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        cpu_ns[i] = track_bucket(timeline->total, i).cpu_ns;
    timeline->peak = grid_find_peak(filling.grid, cpu_ns);
}
