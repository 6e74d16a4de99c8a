#include "client/push/uploads.h"

#include "client/model/view-samples.h"
#include "client/output/export/pprof.h"
#include "client/push/labels.h"
#include "client/push/parca-pprof.h"
#include "common/clock.h"

/* Pyroscope refuses a profile of over 16,000 stacks, and its rate limit rejects any request over 2
 * MB. */
#define UPLOAD_MAX_SAMPLES 16000
#define UPLOAD_MAX_BYTES (1 << 20)
/* This limit keeps a program that renames itself constantly from flooding the store with series. */
#define SERIES_MAX 500

struct series {
    struct series_key key;
    int64_t weight_ns;
    GArray *samples; /* guint: indexes of the profile's samples */
};

static void series_free(void *data)
{
    struct series *series = data;
    g_array_unref(series->samples);
    g_free(series);
}

static void upload_free(void *data)
{
    struct upload *upload = data;
    g_tree_unref(upload->labels);
    g_bytes_unref(upload->pprof);
    g_free(upload);
}

static struct series *add_series(GPtrArray *all, struct series_key key)
{
    struct series *series = g_new(struct series, 1);
    *series = (struct series){.key = key, .samples = g_array_new(FALSE, FALSE, sizeof(guint))};
    g_ptr_array_add(all, series);
    return series;
}

static struct series *find_series(GPtrArray *all, GHashTable *by_key, struct dictionary *dictionary,
                                  const struct sample *sample)
{
    uint32_t process = dictionary_thread(dictionary, sample->thread)->process;
    struct series_key key = series_key_of(dictionary, process, sample->time_ns);
    g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof key);
    struct series *series = g_hash_table_lookup(by_key, bytes);
    if (!series) {
        series = add_series(all, key);
        g_hash_table_insert(by_key, g_steal_pointer(&bytes), series);
    }
    return series;
}

static int compare_weights(const void *left, const void *right)
{
    int64_t first_ns = (*(struct series *const *)left)->weight_ns;
    int64_t second_ns = (*(struct series *const *)right)->weight_ns;
    return (first_ns < second_ns) - (first_ns > second_ns);
}

/* Groups the samples that pass the filters into series, and returns them busiest first. */
static GPtrArray *collect_series(const struct profile *profile, const struct filters *filters,
                                 struct range range, GError **error)
{
    scoped(view) view = view_new(profile, filters, range, error);
    if (!view)
        return NULL;
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    size_t threads = dictionary_count(profile->dictionary, ENTRY_THREAD);
    g_autofree struct series **of_thread = g_new0(struct series *, threads + 1);
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        struct series **series = &of_thread[at.sample.thread];
        *series = *series ?: find_series(all, by_key, profile->dictionary, &at.sample);
        (*series)->weight_ns += at.sample.weight_ns;
        g_array_append_val((*series)->samples, at.index);
    }
    g_ptr_array_sort(all, compare_weights);
    return all;
}

static void merge_least_busy(GPtrArray *all, struct dictionary *dictionary)
{
    if (all->len <= SERIES_MAX)
        return;
    uint32_t name = dictionary_add_string(dictionary, "[other]");
    struct series *other = add_series(all, (struct series_key){.process = name, .service = name});
    for (guint i = SERIES_MAX - 1; i < all->len - 1; i++) {
        const struct series *series = all->pdata[i];
        g_array_append_vals(other->samples, series->samples->data, series->samples->len);
    }
    g_ptr_array_remove_range(all, SERIES_MAX - 1, all->len - SERIES_MAX);
}

/* Moves all of a series' samples to one anonymous thread. Otherwise the stores would create a
 * series for each thread name, and keep equal stacks apart by PID. */
static void merge_threads(struct profile *profile, const struct series *series)
{
    struct process_entry process = {.name = series->key.process, .cgroup = series->key.unit};
    struct thread_entry entry = {.process = dictionary_add_process(profile->dictionary, &process)};
    uint32_t thread = dictionary_add_thread(profile->dictionary, &entry);
    for (guint i = 0; i < series->samples->len; i++)
        profile_set_sample_thread(profile, g_array_index(series->samples, guint, i), thread);
}

static GArray *samples_within(const struct view *view, const GArray *samples, struct range range)
{
    GArray *within = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < samples->len; i++) {
        guint index = g_array_index(samples, guint, i);
        int64_t time_ns = view_sample_at(view, index).sample.time_ns;
        if (time_ns >= range.since_ns && time_ns < range.until_ns)
            g_array_append_val(within, index);
    }
    return within;
}

/* Returns false if the upload is too large, and the caller must split the range. A range under 2 ms
 * is never split, because a store tells the profiles of a series apart by their time in
 * milliseconds. */
static bool add_upload(GPtrArray *uploads, const struct view *view, const struct series *series,
                       GTree *labels, struct range range)
{
    g_autoptr(GArray) samples = samples_within(view, series->samples, range);
    if (!samples->len)
        return true;
    bool can_split = range.until_ns - range.since_ns >= 2 * NS_PER_MS;
    if (can_split && samples->len > UPLOAD_MAX_SAMPLES)
        return false;
    struct view narrowed = *view;
    narrowed.range = range;
    g_autoptr(GBytes) pprof = pprof_encode_samples(&narrowed, samples);
    size_t bytes = gzipped_content_bytes(pprof);
    if (can_split && bytes > UPLOAD_MAX_BYTES)
        return false;

    struct upload upload = {g_tree_ref(labels), g_steal_pointer(&pprof), range, samples->len,
                            bytes};
    g_ptr_array_add(uploads, g_memdup2(&upload, sizeof upload));
    return true;
}

static void add_uploads(GPtrArray *uploads, const struct view *view, const struct series *series,
                        char *const *settings)
{
    const struct profile *profile = view->profile;
    g_autoptr(GTree) labels =
        labels_new(profile->host ?: "", profile->dictionary, &series->key, settings);
    int64_t step_ns = view->range.until_ns - view->range.since_ns;
    for (int64_t since_ns = view->range.since_ns; since_ns < view->range.until_ns;) {
        struct range part = {since_ns, MIN(since_ns + step_ns, view->range.until_ns)};
        if (add_upload(uploads, view, series, labels, part))
            since_ns = part.until_ns;
        else
            step_ns = (part.until_ns - part.since_ns + 1) / 2;
    }
}

GPtrArray *uploads_new(struct profile *profile, struct range range,
                       const struct push_settings *settings, GError **error)
{
    g_autoptr(GPtrArray) all = collect_series(profile, settings->filters, range, error);
    if (!all)
        return NULL;
    merge_least_busy(all, profile->dictionary);
    for (guint i = 0; i < all->len; i++)
        merge_threads(profile, all->pdata[i]);

    /* The samples are already filtered, and their threads merged. Only --collapse, --skip and
     * folding remain to be applied. */
    scoped(filters) shaping = filters_new();
    shaping->include_suspended = TRUE;
    shaping->show_runtime = settings->filters->show_runtime;
    shaping->no_inline = settings->filters->no_inline;
    for (guint i = 0; i < settings->filters->patterns->len; i++) {
        const struct pattern *pattern = settings->filters->patterns->pdata[i];
        g_autofree char *text = pattern_spell(pattern);
        if ((pattern->effect == PATTERN_COLLAPSE || pattern->effect == PATTERN_SKIP) &&
            !patterns_add(shaping->patterns, pattern->effect, text, error))
            return NULL;
    }
    scoped(view) view = view_new(profile, shaping, range, error);
    if (!view)
        return NULL;
    GPtrArray *uploads = g_ptr_array_new_with_free_func(upload_free);
    for (guint i = 0; i < all->len; i++)
        add_uploads(uploads, view, all->pdata[i], settings->labels);
    return uploads;
}
