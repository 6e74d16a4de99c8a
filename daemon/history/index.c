#include "daemon/history/index.h"

#include "common/search.h"

int64_t index_shift_ns(const struct index *index, const struct segment *segment)
{
    return sd_id128_equal(segment->label.boot_id, index->boot_id) ? index->epoch_ns
                                                                  : segment->label.epoch_ns;
}

static const struct segment_label *label_at(const struct index *index, size_t position)
{
    return &((const struct segment *)index->segments->pdata[position])->label;
}

struct segment *index_find(const struct index *index, const struct index_match *match)
{
    size_t at =
        LOWER_BOUND(i, index->segments->len, label_at(index, i)->sequence < match->sequence);
    /* When the directory is replaced, a sequence number may pass to another segment. */
    bool is_found = at < index->segments->len && label_at(index, at)->sequence == match->sequence &&
                    label_at(index, at)->since_ns + match->shift_ns == match->since_ns;
    return is_found ? index->segments->pdata[at] : NULL;
}

void index_add_gap(GArray *events, enum gap_cause cause, int64_t since_ns, int64_t until_ns)
{
    if (since_ns >= until_ns)
        return;
    struct event gap = {
        .kind = EVENT_GAP,
        .cause = cause,
        .time_ns = since_ns,
        .duration_ns = until_ns - since_ns,
    };
    g_array_append_val(events, gap);
}

/* Says why nothing was recorded between the segments with these sequence numbers. `earlier` is 0
 * before the first segment. */
static enum gap_cause cause_between(uint64_t earlier, uint64_t later)
{
    if (!earlier)
        return GAP_BEFORE_HISTORY;
    return later > earlier + 1 ? GAP_DAMAGED : GAP_NOT_RUNNING;
}

static int compare_starts(const void *left, const void *right)
{
    int64_t first = ((const struct index_match *)left)->since_ns;
    int64_t second = ((const struct index_match *)right)->since_ns;
    return (first > second) - (first < second);
}

/* Sorts by time, because a wrong clock in one boot can put that boot's segments out of order. */
static GArray *list_by_time(const struct index *index)
{
    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(struct index_match), index->segments->len);
    bool is_sorted = true;
    int64_t previous_ns = INT64_MIN;
    for (guint i = 0; i < index->segments->len; i++) {
        const struct segment *segment = index->segments->pdata[i];
        int64_t shift_ns = index_shift_ns(index, segment);
        struct index_match match = {
            .sequence = segment->label.sequence,
            .shift_ns = shift_ns,
            .since_ns = segment->label.since_ns + shift_ns,
            .until_ns = segment->label.until_ns + shift_ns,
        };
        g_array_append_val(all, match);
        is_sorted = is_sorted && previous_ns <= match.since_ns;
        previous_ns = match.since_ns;
    }
    if (!is_sorted)
        g_array_sort(all, compare_starts);
    return all;
}

void index_search(const struct index *index, int64_t since_ns, int64_t until_ns, GArray *matches,
                  GArray *gaps)
{
    int64_t end_ns = MIN(until_ns, index->until_ns + index->epoch_ns);
    g_autoptr(GArray) all = list_by_time(index);
    int64_t covered_ns = since_ns;
    uint64_t previous = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct index_match *match = &g_array_index(all, struct index_match, i);
        const struct segment_label *label = &index_find(index, match)->label;
        if (label->earliest_ns + match->shift_ns < until_ns &&
            label->latest_ns + match->shift_ns > since_ns)
            g_array_append_val(matches, *match);
        if (previous || since_ns)
            index_add_gap(gaps, cause_between(previous, match->sequence), covered_ns,
                          MIN(match->since_ns, end_ns));
        covered_ns = MAX(covered_ns, match->until_ns);
        previous = match->sequence;
    }
    if (previous || since_ns)
        index_add_gap(gaps, cause_between(previous, index->last_sequence + 1), covered_ns, end_ns);
}
