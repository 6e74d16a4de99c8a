#include "daemon/thinning/totals.h"

#include "daemon/thinning/level.h"

struct totals {
    int64_t cell_ns;
    GArray *sums;   /* struct event */
    GArray *latest; /* guint, by process: 1 + the index of its last sum */
    int64_t first_sample_ns;
    int64_t last_sample_ns;
};

static void totals_reset(struct totals *totals)
{
    g_array_set_size(totals->sums, 0);
    g_array_set_size(totals->latest, 0);
    totals->first_sample_ns = INT64_MAX;
    totals->last_sample_ns = INT64_MIN;
}

struct totals *totals_new(int64_t cell_ns)
{
    struct totals *totals = g_new(struct totals, 1);
    totals->cell_ns = cell_ns;
    totals->sums = g_array_new(FALSE, FALSE, sizeof(struct event));
    totals->latest = g_array_new(FALSE, TRUE, sizeof(guint));
    totals_reset(totals);
    return totals;
}

void totals_free(struct totals *totals)
{
    if (!totals)
        return;
    g_array_unref(totals->sums);
    g_array_unref(totals->latest);
    g_free(totals);
}

/* A sample that comes out of order may start a second sum for its period; readers add them up. */
static struct event *find_sum(struct totals *totals, uint32_t process, int64_t time_ns)
{
    guint *latest = &g_array_index(totals->latest, guint, process);
    if (*latest) {
        struct event *sum = &g_array_index(totals->sums, struct event, *latest - 1);
        if (time_ns >= sum->time_ns && time_ns < sum->time_ns + totals->cell_ns)
            return sum;
    }
    struct event sum = {cell_start_ns(time_ns, totals->cell_ns), .kind = EVENT_TOTAL,
                        .process = process};
    g_array_append_val(totals->sums, sum);
    *latest = totals->sums->len;
    return &g_array_index(totals->sums, struct event, *latest - 1);
}

void totals_add(struct totals *totals, const struct dictionary *dictionary, const GArray *samples)
{
    g_array_set_size(totals->latest, dictionary_count(dictionary, ENTRY_PROCESS) + 1);
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        if (sample->flags & (SAMPLE_OFF_CPU | SAMPLE_SUSPENDED))
            continue;
        uint32_t process = dictionary_thread(dictionary, sample->thread)->process;
        event_add_to_total(find_sum(totals, process, sample->time_ns), sample->weight_ns,
                           sample->stolen_us);
        totals->first_sample_ns = MIN(totals->first_sample_ns, sample->time_ns);
        totals->last_sample_ns = MAX(totals->last_sample_ns, sample->time_ns);
    }
}

void totals_take(struct totals *totals, int64_t since_ns, int64_t until_ns, GArray *events)
{
    since_ns = MIN(since_ns, totals->first_sample_ns);
    until_ns = MAX(until_ns, totals->last_sample_ns + 1);
    for (guint i = 0; i < totals->sums->len; i++) {
        struct event *sum = &g_array_index(totals->sums, struct event, i);
        int64_t end_ns = MIN(sum->time_ns + totals->cell_ns, until_ns);
        sum->time_ns = MAX(sum->time_ns, since_ns);
        sum->duration_ns = end_ns - sum->time_ns;
    }
    g_array_append_vals(events, totals->sums->data, totals->sums->len);
    totals_reset(totals);
}
