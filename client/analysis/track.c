#include "client/analysis/track.h"

struct track *track_new(const char *name)
{
    struct track *track = g_new(struct track, 1);
    *track = (struct track){
        .name = name,
        .label = name,
        .stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .waits = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .stalled = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
        .buckets = g_array_new(FALSE, TRUE, sizeof(struct bucket)),
    };
    return track;
}

void track_free(void *track)
{
    struct track *freed = track;
    g_array_unref(freed->stretches);
    g_array_unref(freed->waits);
    g_array_unref(freed->stalled);
    g_array_unref(freed->buckets);
    for (int reason = 0; reason < WAIT_REASON_COUNT; reason++)
        g_clear_pointer(&freed->reason_buckets[reason], g_array_unref);
    g_free(freed);
}

struct bucket *track_ensure_bucket(struct track *track, uint32_t index)
{
    if (!track->buckets->len)
        track->first_bucket = index;
    for (; track->first_bucket > index; track->first_bucket--)
        g_array_prepend_vals(track->buckets, &(struct bucket){0}, 1);
    if (index - track->first_bucket >= track->buckets->len)
        g_array_set_size(track->buckets, index - track->first_bucket + 1);
    return &g_array_index(track->buckets, struct bucket, index - track->first_bucket);
}

struct bucket track_bucket(const struct track *track, uint32_t index)
{
    if (index < track->first_bucket || index - track->first_bucket >= track->buckets->len)
        return (struct bucket){0};
    return g_array_index(track->buckets, struct bucket, index - track->first_bucket);
}

int64_t track_time_ns(const struct track *track, enum time_kind kind, uint32_t index)
{
    struct bucket bucket = track_bucket(track, index);
    return kind == TIME_ON_CPU    ? bucket.cpu_ns
           : kind == TIME_WAITING ? bucket.off_cpu_ns
                                  : bucket.stalled_ns;
}

int64_t track_reason_ns(const struct track *track, enum wait_reason reason, uint32_t index)
{
    const GArray *times_ns = track->reason_buckets[reason];
    return times_ns && index < times_ns->len ? g_array_index(times_ns, int64_t, index) : 0;
}

GArray *track_stretches(const struct track *track, enum time_kind kind)
{
    return kind == TIME_ON_CPU    ? track->stretches
           : kind == TIME_WAITING ? track->waits
                                  : track->stalled;
}

struct spread spread_of_wait(const struct sample *wait)
{
    return (struct spread){{wait->time_ns, wait->time_ns + sample_extent_ns(wait)},
                           wait->weight_ns};
}

bool spread_take(struct spread *spread, struct grid buckets, uint32_t *index, int64_t *share_ns)
{
    struct range *span = &spread->span;
    for (int64_t part_ns; grid_take(buckets, span, index, &part_ns);) {
        *share_ns = grid_take_share(&spread->left_ns, part_ns, span->until_ns - span->since_ns);
        if (*share_ns)
            return true;
    }
    return false;
}

void track_add_wait(struct track *track, uint32_t index, uint32_t flags, int64_t time_ns)
{
    struct bucket *bucket = track_ensure_bucket(track, index);
    bucket->off_cpu_ns += time_ns;
    if (flags & SAMPLE_IDLE)
        return;

    enum wait_reason reason = wait_reason_of(flags);
    GArray **times_ns = &track->reason_buckets[reason];
    if (!*times_ns)
        *times_ns = g_array_new(FALSE, TRUE, sizeof(int64_t));
    if (index >= (*times_ns)->len)
        g_array_set_size(*times_ns, index + 1);
    g_array_index(*times_ns, int64_t, index) += time_ns;
    track->reason_ns[reason] += time_ns;
    track->stalled_ns += time_ns;
    bucket->stalled_ns += time_ns;
    if (track_reason_ns(track, reason, index) > track_reason_ns(track, bucket->reason, index))
        bucket->reason = reason;
}
