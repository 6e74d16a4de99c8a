#include "daemon/marks/suspension.h"

#include "common/mark-ring.h"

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
    /* On a coarse clock, the later word about an instant stands. */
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
    size_t low = 0;
    for (size_t high = suspension->changes->len; low < high;) {
        size_t middle = (low + high) / 2;
        if ((int64_t)(g_array_index(suspension->changes, uint64_t, middle) >> 1) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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

bool suspension_forget_before(struct suspension *suspension, int64_t time_ns, bool expects_earlier)
{
    size_t count = count_until(suspension, time_ns);
    count -= count && (expects_earlier || suspension_at(suspension, time_ns));
    if (count) {
        /* A copy, because an array never gives back the room that a burst took. */
        g_autoptr(GArray) all = g_steal_pointer(&suspension->changes);
        if (count < all->len)
            suspension->changes =
                g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    &g_array_index(all, uint64_t, count), all->len - count);
    }
    return suspension->changes;
}
