#include "daemon/thinning/regions.h"

#include <stdlib.h>

#include "common/compare.h"
#include "daemon/thinning/level.h"

/* Up to this many regions of a name stay as they are. */
#define WHOLE_MAX 48
#define SLOWEST_KEPT 8
/* A merged region stands for at most this part of all, and this part of those that are slower. So
 * high quantiles stay close. */
#define PART_OF_ALL 16
#define PART_OF_SLOWER 2
/* A process keeps this many names in a cell: those with the most time. */
#define NAMES_MAX 64
#define OTHER_NAME "[other regions]"

/* The regions of one name, in one process and cell. */
struct group {
    struct event *regions;
    size_t count;
    double total_ns;
};

static uint64_t count_of(const struct event *region)
{
    return MAX(region->value, 1);
}

static int compare_owners(const struct event *left, const struct event *right, int64_t cell_ns)
{
    return ORDER(left->process, right->process)
               ?: ORDER(cell_start_ns(left->time_ns, cell_ns),
                        cell_start_ns(right->time_ns, cell_ns));
}

/* Within a group, the slowest comes first. */
static int compare_regions(const void *left_event, const void *right_event, void *cell_ns)
{
    const struct event *left = left_event, *right = right_event;
    return compare_owners(left, right, *(int64_t *)cell_ns)
               ?: ORDER(left->name, right->name) ?: ORDER(right->duration_ns, left->duration_ns);
}

static int compare_totals(const void *left, const void *right)
{
    return ORDER(((const struct group *)right)->total_ns, ((const struct group *)left)->total_ns);
}

static GArray *list_groups(struct event *regions, size_t count)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    for (size_t i = 0; i < count; i++) {
        if (!i || regions[i].name != regions[i - 1].name)
            g_array_append_vals(groups, &(struct group){.regions = &regions[i]}, 1);
        struct group *group = &g_array_index(groups, struct group, groups->len - 1);
        group->count++;
        group->total_ns += (double)regions[i].duration_ns * (double)count_of(&regions[i]);
    }
    return groups;
}

static struct event merge(const struct event *regions, size_t count)
{
    struct event merged = regions[count / 2];
    if (count <= 1)
        return merged;
    __int128 total_ns = 0;
    merged.value = 0;
    for (size_t i = 0; i < count; i++) {
        merged.value += count_of(&regions[i]);
        total_ns += (__int128)regions[i].duration_ns * count_of(&regions[i]);
    }
    merged.duration_ns = (int64_t)((total_ns + merged.value / 2) / count_of(&merged));
    return merged;
}

static void thin_group(const struct group *group, GArray *out)
{
    const struct event *regions = group->regions;
    uint64_t all = 0;
    for (size_t i = 0; i < group->count; i++)
        all += count_of(&regions[i]);
    uint64_t slower = 0;
    for (size_t first = 0, end = 0; first < group->count; first = end) {
        bool merges = group->count > WHOLE_MAX && first >= SLOWEST_KEPT;
        uint64_t limit = merges ? slower + MIN(all / PART_OF_ALL, slower / PART_OF_SLOWER) : 0;
        do
            slower += count_of(&regions[end++]);
        while (end + 1 < group->count && slower + count_of(&regions[end]) <= limit);
        struct event merged = merge(&regions[first], end - first);
        g_array_append_val(out, merged);
    }
}

/* The regions are those of one process and cell. */
static void thin_owner(struct event *regions, size_t count, struct dictionary *dictionary,
                       int64_t cell_ns, GArray *out)
{
    g_autoptr(GArray) groups = list_groups(regions, count);
    if (groups->len > NAMES_MAX + 1) {
        uint32_t other = dictionary_add_string(dictionary, OTHER_NAME);
        g_array_sort(groups, compare_totals);
        for (guint i = NAMES_MAX; i < groups->len; i++)
            for (size_t at = 0; at < g_array_index(groups, struct group, i).count; at++)
                g_array_index(groups, struct group, i).regions[at].name = other;
        qsort_r(regions, count, sizeof *regions, compare_regions, &cell_ns);
        g_array_unref(groups);
        groups = list_groups(regions, count);
    }
    for (guint i = 0; i < groups->len; i++)
        thin_group(&g_array_index(groups, struct group, i), out);
}

void regions_thin(GArray *events, struct dictionary *dictionary, int64_t cell_ns)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(struct event));
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (event.kind == EVENT_REGION)
            g_array_append_val(array, event);
        else
            g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);

    g_array_sort_with_data(array, compare_regions, &cell_ns);
    struct event *regions = (struct event *)array->data;
    for (guint first = 0, end = 0; first < array->len; first = end) {
        while (end < array->len && !compare_owners(&regions[first], &regions[end], cell_ns))
            end++;
        thin_owner(&regions[first], end - first, dictionary, cell_ns, events);
    }
}
