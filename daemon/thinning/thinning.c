#include "daemon/thinning/thinning.h"

#include "daemon/thinning/cpu-samples.h"
#include "daemon/thinning/events.h"
#include "daemon/thinning/level.h"
#include "daemon/thinning/lives.h"
#include "daemon/thinning/pools.h"
#include "daemon/thinning/regions.h"
#include "daemon/thinning/totals.h"
#include "daemon/thinning/waits.h"

/* A brief process with its libraries takes as many bytes as several samples. One is kept for this
 * many samples, but never fewer than BRIEF_KEPT_MIN. */
#define SAMPLES_PER_BRIEF 64
#define BRIEF_KEPT_MIN 32
/* However little a machine does, quiet programs get this many samples for each cell. */
#define SPARE_PER_CELL 16
#define SPARE_MIN 128

static size_t count_kept_brief(const GArray *samples, uint32_t ratio)
{
    uint64_t represented = 0;
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        represented += sample->flags & SAMPLE_OFF_CPU ? 0 : sample_represents(sample);
    }
    return MAX(represented / ratio / SAMPLES_PER_BRIEF, BRIEF_KEPT_MIN);
}

void thinning_apply(struct batch *batch, struct dictionary *dictionary, unsigned level,
                    int64_t since_ns, int64_t until_ns)
{
    if (!level) {
        events_remove_repeats(batch->events, dictionary);
        return;
    }
    uint32_t ratio = levels[level].ratio;
    int64_t cell_ns = levels[level].cell_ns;
    pools_apply(batch, dictionary,
                (struct pooling){since_ns, cell_ns, count_kept_brief(batch->samples, ratio)});
    events_thin(batch->events, dictionary, cell_ns);
    regions_thin(batch->events, dictionary, cell_ns);

    g_autoptr(GArray) waits = samples_take_waits(batch->samples);
    waits_thin(waits, dictionary, cell_ns, since_ns, until_ns);
    double spare = MAX(SPARE_PER_CELL * (double)(until_ns - since_ns) / (double)cell_ns, SPARE_MIN);
    cpu_samples_thin(batch->samples, dictionary,
                     (struct cpu_thinning){ratio, cell_ns, spare, true});
    g_array_append_vals(batch->samples, waits->data, waits->len);

    scoped(totals) totals = totals_new(cell_ns);
    totals_add(totals, dictionary, batch->samples);
    totals_take(totals, since_ns, until_ns, batch->events);
}

static bool reaches(const struct event *event, const struct dictionary *dictionary,
                    const struct lives *lives, int64_t since_ns)
{
    if (event_is_lifecycle(event) && !dictionary_process(dictionary, event->process)->pool)
        return lives_find(lives, event->process)->exit_ns >= since_ns;
    return event->time_ns + event->duration_ns >= since_ns;
}

void thinning_forget_before(struct batch *batch, const struct dictionary *dictionary,
                            int64_t since_ns)
{
    batch_clip_samples(batch, since_ns, INT64_MAX);
    scoped(lives) lives = lives_new(batch, dictionary);
    guint kept = 0;
    for (guint i = 0; i < batch->events->len; i++) {
        struct event event = g_array_index(batch->events, struct event, i);
        if (reaches(&event, dictionary, lives, since_ns))
            g_array_index(batch->events, struct event, kept++) = event;
    }
    g_array_set_size(batch->events, kept);
}
