#include "daemon/marks/suspension.h"

#include "common/mark-ring.h"
#include "common/search.h"

void suspension_clear(struct suspension *suspension)
{
    g_clear_pointer(&suspension->changes, g_array_unref);
}

void suspension_add(struct suspension *suspension, int64_t time_ns, bool suspended)
{
    if (!suspension->changes)
        suspension->changes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GArray *changes = suspension->changes;
    uint64_t change = mark_change(time_ns, suspended);
    uint64_t last = changes->len ? g_array_index(changes, uint64_t, changes->len - 1) : 0;
    /* On a coarse clock, two changes can have the same time. The one that is added later wins. */
    if (changes->len && last >> 1 == change >> 1)
        g_array_set_size(changes, changes->len - 1);
    else
        suspension->is_unsorted |= change < last;
    g_array_append_val(changes, change);
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left >> 1;
    uint64_t b = *(const uint64_t *)right >> 1;
    return (a > b) - (a < b);
}

static size_t count_until(struct suspension *suspension, int64_t time_ns)
{
    if (!suspension->changes)
        return 0;
    if (suspension->is_unsorted)
        g_array_sort(suspension->changes, compare_times);
    suspension->is_unsorted = false;
    const uint64_t *changes = (const void *)suspension->changes->data;
    return LOWER_BOUND(i, suspension->changes->len, (int64_t)(changes[i] >> 1) <= time_ns);
}

bool suspension_at(struct suspension *suspension, int64_t time_ns)
{
    size_t count = count_until(suspension, time_ns);
    return count && g_array_index(suspension->changes, uint64_t, count - 1) & 1;
}

int64_t suspension_next_change_ns(struct suspension *suspension, int64_t time_ns)
{
    size_t count = count_until(suspension, time_ns);
    if (!suspension->changes || count == suspension->changes->len)
        return INT64_MAX;
    return (int64_t)(g_array_index(suspension->changes, uint64_t, count) >> 1);
}

bool suspension_drop_before(struct suspension *suspension, int64_t time_ns,
                            bool expects_late_changes)
{
    size_t count = count_until(suspension, time_ns);
    count -= count && (expects_late_changes || suspension_at(suspension, time_ns));
    if (count) {
        /* Copy to a new array, because a GArray never shrinks its allocation after a burst. */
        g_autoptr(GArray) all = g_steal_pointer(&suspension->changes);
        if (count < all->len)
            suspension->changes =
                g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    &g_array_index(all, uint64_t, count), all->len - count);
    }
    return suspension->changes;
}
