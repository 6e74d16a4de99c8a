#include "client/model/thinning.h"

#include <math.h>

#include "client/model/region-filter.h"
#include "client/model/summary.h"

/* No share can be further than this from one half. */
#define ERROR_MAX_POINTS 50

static void add_count(uint64_t *sum, uint64_t count)
{
    *sum += MIN(count, INT64_MAX - *sum);
}

static void add_level(struct thinning *thinning, const struct event *level, struct range range)
{
    int64_t cell_ns = (int64_t)MIN(level->value, INT64_MAX);
    if (!cell_ns)
        return;
    thinning->resolution_ns = MAX(thinning->resolution_ns, cell_ns);
    struct range *whole = &thinning->whole_cells;
    int64_t before_ns = range.since_ns % cell_ns;
    if (before_ns && level->time_ns <= range.since_ns) {
        int64_t inside_ns = MIN(cell_ns - before_ns, range.until_ns - range.since_ns);
        whole->since_ns = MAX(whole->since_ns, range.since_ns + inside_ns);
        thinning->cut_cell_ns = MAX(thinning->cut_cell_ns, cell_ns);
    }
    int64_t inside_ns = range.until_ns % cell_ns;
    if (inside_ns && level->time_ns + level->duration_ns >= range.until_ns) {
        whole->until_ns = MIN(whole->until_ns, range.until_ns - inside_ns);
        thinning->cut_cell_ns = MAX(thinning->cut_cell_ns, cell_ns);
    }
}

/* Neither of the two options that are cleared here removes any CPU time. */
static bool splits_processes(const struct filters *filters)
{
    struct filters of_cpu = *filters;
    of_cpu.no_idle = of_cpu.sorts_by_total = false;
    return !filters_keep_whole_processes(&of_cpu) || filters->only_groups[GROUP_BY_THREAD] ||
           filters->only_groups[GROUP_BY_TID];
}

static bool is_merged_match(const struct filters *filters, const struct dictionary *dictionary,
                            const struct event *event)
{
    return filters->regions->len && !region_has_samples(dictionary, event) &&
           region_is_named(filters, dictionary, event) && region_is_slow(filters, event) &&
           selection_has_thread(filters->selection, dictionary, event->thread);
}

struct thinning thinning_find(const struct profile *profile, const struct filters *filters,
                              struct range range)
{
    struct thinning thinning = {.splits_processes = splits_processes(filters),
                                .whole_cells = range};
    const GArray *events = profile->batch->events;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (!event_touches(event, range))
            continue;
        if (is_merged_match(filters, profile->dictionary, event))
            add_count(&thinning.merged_regions, MAX(event->value, 1));
        if (event->kind != EVENT_THINNED)
            continue;
        if (event->cause == THINNED_LEVEL)
            add_level(&thinning, event, range);
        else if (event->cause == THINNED_SELECTION)
            thinning.hides_selection = true;
        else if (event->cause == THINNED_MARKS)
            add_count(&thinning.marks_left_out, event->value);
        else
            thinning.splits_processes = true;
    }
    return thinning;
}

double thinning_factor(const struct thinning *thinning)
{
    return thinning->kept ? 1 + (double)thinning->dropped / (double)thinning->kept : 1;
}

/* The variance of a share p is p (1 - p) times that of the whole, over the whole squared. */
double thinning_error_points(const struct thinning *thinning, int64_t cpu_ns)
{
    return cpu_ns ? fmin(100 * sqrt(thinning->variance) / (double)cpu_ns, ERROR_MAX_POINTS) : 0;
}

bool profile_is_thinned(const struct profile *profile)
{
    const GArray *events = profile->batch->events;
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).kind == EVENT_THINNED)
            return true;
    return false;
}
