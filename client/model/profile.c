#include "client/model/profile.h"

#include <sys/resource.h>

#include "common/error.h"
#include "common/stream/chunk-reader.h"
#include "common/stream/framing.h"

/* The profile's range, and the end of every event, lie between 0 and PROFILE_TIME_MAX_NS, which is
 * years below INT64_MAX. All weights add up to at most WEIGHT_MAX_NS. So no analysis has to check
 * for overflow. */
#define PROFILE_TIME_MAX_NS INT64_C(9000000000000000000)
#define WEIGHT_MAX_NS (INT64_MAX / 2)
/* A profile may use a quarter of the process's memory rlimit, because arrays grow by doubling and
 * views need memory too. */
#define RLIMIT_DIVISOR 4

/* Under a memory rlimit, reading must stop with an error before an allocation fails. */
static size_t find_max_bytes(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    rlim_t limit = MIN(space.rlim_cur, data.rlim_cur);
    return MIN(limit / RLIMIT_DIVISOR, PROFILE_MAX_BYTES);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->dictionary = dictionary_new();
    profile->batch = batch_new();
    profile->max_bytes = find_max_bytes();
    profile->patterns = patterns_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    g_clear_pointer(&profile->reader, chunk_reader_free);
    g_clear_pointer(&profile->boot_id, g_bytes_unref);
    sample_merger_free(profile->merger);
    g_free(profile->host);
    g_ptr_array_unref(profile->patterns);
    batch_free(profile->batch);
    dictionary_free(profile->dictionary);
    g_free(profile);
}

void profile_drop_samples(struct profile *profile)
{
    g_free(g_array_steal(profile->batch->samples, NULL));
    g_clear_pointer(&profile->merger, sample_merger_free);
}

void profile_set_sample_thread(struct profile *profile, guint index, uint32_t thread)
{
    g_array_index(profile->batch->samples, struct sample, index).thread = thread;
}

void profile_continue(struct profile *profile, const struct profile *next)
{
    g_assert(profile->ended && next->started);
    profile->ended = false;
    profile->is_live = true;
    profile->epoch_ns = next->epoch_ns;
    profile->reader = chunk_reader_new(profile->dictionary, next->epoch_ns);
}

static int64_t unix_time_ns(const struct profile *profile, int64_t stream_ns)
{
    __int128 unix_ns = (__int128)stream_ns + profile->epoch_ns;
    return (int64_t)CLAMP(unix_ns, 0, PROFILE_TIME_MAX_NS);
}

static bool add_patterns(struct profile *profile, enum pattern_effect effect,
                         const ProtobufCBinaryData *texts, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *text = g_strndup(texts[i].len ? (char *)texts[i].data : "", texts[i].len);
        if (i >= PATTERN_MAX_STEPS || !patterns_add(profile->patterns, effect, text, NULL))
            return error_set(error, ERROR_DAMAGED, "the stream has an impossible pattern");
    }
    return true;
}

static bool add_header(struct profile *profile, const Profd__Header *header, GError **error)
{
    if (profile->started)
        return error_set(error, ERROR_DAMAGED, "the stream has a second header");
    if (header->version > STREAM_VERSION)
        return error_set(error, ERROR_TOO_NEW, "the stream has format %u: upgrade profctl",
                         header->version);

    profile->started = true;
    profile->host = g_strndup(header->host.len ? (char *)header->host.data : "", header->host.len);
    profile->boot_id = g_bytes_new(header->boot_id.data, header->boot_id.len);
    profile->cpu_count = header->cpu_count;
    profile->frequency_hz = header->frequency_hz;
    profile->own_processes_only = header->own_processes_only;
    profile->wall = header->wall || (header->stalls && profile->wants_waits);
    profile->stalls = header->stalls;
    profile->extent =
        (uint32_t)header->extent < EXTENT_COUNT ? (enum extent)header->extent : EXTENT_UNKNOWN;
    profile->epoch_ns = header->epoch_ns;
    profile->since_ns = profile->until_ns = unix_time_ns(profile, header->since_ns);
    profile->reader = chunk_reader_new(profile->dictionary, header->epoch_ns);
    profile->left_out_ns = (int64_t)MIN(header->left_out_ns, (uint64_t)WEIGHT_MAX_NS);
    return add_patterns(profile, PATTERN_COLLAPSE, header->collapse, header->n_collapse, error) &&
           add_patterns(profile, PATTERN_SKIP, header->skip, header->n_skip, error) &&
           add_patterns(profile, PATTERN_HIGHLIGHT, header->highlight, header->n_highlight, error);
}

static bool count_sample(struct profile *profile, const struct sample *sample)
{
    if (sample->weight_ns > WEIGHT_MAX_NS - profile->weight_ns || sample->time_ns < 0 ||
        sample->time_ns >= PROFILE_TIME_MAX_NS - MAX(sample->weight_ns, sample_extent_ns(sample)))
        return false;

    profile->weight_ns += sample->weight_ns;
    profile->totals.samples++;
    profile->totals.incomplete += !!(sample->flags & SAMPLE_INCOMPLETE);
    profile->until_ns = MAX(profile->until_ns, sample->time_ns + 1);
    /* Only CPU samples can move `since_ns` back. A wait may have begun before the profile did, and
     * views clip it. */
    if (!(sample->flags & SAMPLE_OFF_CPU)) {
        profile->totals.cpu_ns += sample->weight_ns;
        profile->since_ns = MIN(profile->since_ns, sample->time_ns);
        profile->first_sample_ns = MIN(profile->first_sample_ns ?: INT64_MAX, sample->time_ns);
    }
    return true;
}

static size_t profile_bytes(const struct profile *profile)
{
    const struct batch *batch = profile->batch;
    return dictionary_bytes(profile->dictionary) + batch->samples->len * sizeof(struct sample) +
           batch->events->len * sizeof(struct event) +
           batch->sources->len * sizeof(struct source_text) + profile->source_bytes +
           (profile->merger ? sample_merger_bytes(profile->merger) : 0);
}

static void drop_waits(GArray *samples, guint first)
{
    guint kept = first;
    for (guint i = first; i < samples->len; i++)
        if (sample_is_of(&g_array_index(samples, struct sample, i), SAMPLES_OF_CPU))
            g_array_index(samples, struct sample, kept++) =
                g_array_index(samples, struct sample, i);
    g_array_set_size(samples, kept);
}

static bool add_chunk(struct profile *profile, const Profd__Chunk *chunk, GError **error)
{
    struct batch *batch = profile->batch;
    guint first_sample = batch->samples->len;
    guint first_event = batch->events->len;
    guint first_source = batch->sources->len;
    if (profile_bytes(profile) > profile->max_bytes)
        return error_set(
            error, ERROR_FAILED,
            "the profile needs over %zu MiB of memory: %stake a shorter range or fewer "
            "processes%s",
            profile->max_bytes >> 20, profile->is_exact ? "drop --exact, or " : "",
            profile->max_bytes < PROFILE_MAX_BYTES ? ", or raise `ulimit -v` and `-d`" : "");
    if (!chunk_reader_read(profile->reader, chunk, batch, error))
        return false;
    if (profile->stalls && !profile->wall)
        drop_waits(batch->samples, first_sample);

    for (guint i = first_event; i < batch->events->len; i++) {
        struct event *event = &g_array_index(batch->events, struct event, i);
        event->time_ns = MIN(event->time_ns, PROFILE_TIME_MAX_NS);
        event->duration_ns = MIN(event->duration_ns, PROFILE_TIME_MAX_NS - MAX(event->time_ns, 0));
        if (event->kind == EVENT_LOSS && loss_cause_counts_samples(event->cause))
            profile->totals.lost += event->value;
    }
    for (guint i = first_source; i < batch->sources->len; i++)
        profile->source_bytes +=
            g_bytes_get_size(g_array_index(batch->sources, struct source_text, i).text);
    for (guint i = first_sample; i < batch->samples->len; i++) {
        if (count_sample(profile, &g_array_index(batch->samples, struct sample, i)))
            continue;
        g_array_set_size(batch->samples, i);
        return error_set(error, ERROR_DAMAGED, "a sample has an impossible time or weight");
    }
    return true;
}

bool profile_add_record(struct profile *profile, const Profd__Record *record, GError **error)
{
    bool is_chunk = record->kind_case == PROFD__RECORD__KIND_CHUNK;
    if (record->kind_case == PROFD__RECORD__KIND_FAILURE)
        return error_set(error, ERROR_FAILED, "%s", record->failure->message);
    if (record->kind_case == PROFD__RECORD__KIND_HEADER)
        return add_header(profile, record->header, error);
    if (!is_chunk && record->kind_case != PROFD__RECORD__KIND_END)
        return true;

    if (!profile->started)
        return error_set(error, ERROR_DAMAGED, "the stream has no header");
    if (profile->ended)
        return error_set(error, ERROR_DAMAGED, "the stream goes on after its end");
    if (is_chunk) {
        bool is_whole = add_chunk(profile, record->chunk, error);
        if (profile->merger)
            sample_merger_merge(profile->merger, profile->batch->samples, profile->dictionary);
        return is_whole;
    }

    if (profile->merger)
        sample_merger_finish(profile->merger);
    profile->ended = true;
    g_clear_pointer(&profile->reader, chunk_reader_free);
    profile->until_ns = MAX(profile->until_ns, unix_time_ns(profile, record->end->until_ns));
    profile->unnamed_locations = record->end->unnamed_locations;
    return true;
}
