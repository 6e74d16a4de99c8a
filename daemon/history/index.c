#include "daemon/history/index.h"

#include "common/compare.h"
#include "common/search.h"
#include "daemon/os/log.h"
#include "daemon/thinning/level.h"

int64_t index_shift_ns(const struct index *index, const struct segment *segment)
{
    return sd_id128_equal(segment->label.boot_id, index->boot_id) ? index->epoch_ns
                                                                  : segment->label.epoch_ns;
}

struct stretch index_recorded(const struct index *index, const struct segment *segment)
{
    int64_t shift_ns = index_shift_ns(index, segment);
    return (struct stretch){segment->label.since_ns + shift_ns, segment->label.until_ns + shift_ns};
}

struct stretch index_spanned(const struct index *index, const struct segment *segment)
{
    int64_t shift_ns = index_shift_ns(index, segment);
    return (struct stretch){segment->label.earliest_ns + shift_ns,
                            segment->label.latest_ns + shift_ns};
}

/* Within a level, a segment comes before those that it replaces. A rewrite that only dropped
 * expired history starts later than its input. */
static int compare_segments(const void *left, const void *right)
{
    const struct segment_label *first = &(*(struct segment *const *)left)->label;
    const struct segment_label *second = &(*(struct segment *const *)right)->label;
    return ORDER(first->sequence, second->sequence)
               ?: ORDER(second->level, first->level)
               ?: ORDER(second->later_count, first->later_count)
               ?: ORDER(second->is_indexed, first->is_indexed)
               ?: ORDER(second->since_ns, first->since_ns);
}

void index_sort(GPtrArray *segments)
{
    g_ptr_array_sort(segments, compare_segments);
}

/* Histories that were copied together share numbers too, so the times must agree as well. */
static bool replaces(const struct index *index, const struct segment *whole,
                     const struct segment *part)
{
    struct stretch outer = index_recorded(index, whole);
    struct stretch inner = index_recorded(index, part);
    bool is_last = segment_label_last(&part->label) == segment_label_last(&whole->label);
    return whole->label.is_indexed &&
           segment_label_last(&part->label) <= segment_label_last(&whole->label) &&
           inner.until_ns >= outer.since_ns && inner.until_ns <= outer.until_ns &&
           (!is_last || sd_id128_equal(whole->label.boot_id, part->label.boot_id));
}

static void find_replaced(struct index *index)
{
    const struct segment *latest[LEVEL_COUNT] = {0};
    for (guint i = 0; i < index->segments->len; i++) {
        struct segment *segment = index->segments->pdata[i];
        const struct segment *before = latest[segment->label.level];
        bool overlaps = before && segment->label.sequence <= segment_label_last(&before->label);
        /* A reader can keep a replaced segment after its replacement has expired. */
        segment->is_replaced |= overlaps && replaces(index, before, segment);
        if (overlaps && !segment->is_replaced && segment->label.ended && segment->memory_fd < 0) {
            log_line(LOG_WARNING,
                     "leaving out %s: another segment has its number, so move one of them to a "
                     "state directory of its own",
                     segment->name);
            g_ptr_array_remove_index(index->segments, i--);
        } else if (!overlaps && !segment->is_missing && !segment->is_replaced) {
            latest[segment->label.level] = segment;
        }
    }
}

static const struct segment_label *label_at(const GPtrArray *segments, size_t position)
{
    return &((const struct segment *)segments->pdata[position])->label;
}

static void find_coarser_copies(const struct index *index)
{
    g_autoptr(GPtrArray) coarse = g_ptr_array_new();
    for (guint i = 0; i < index->segments->len; i++)
        ((struct segment *)index->segments->pdata[i])->has_coarser_copy = false;
    for (unsigned level = 1; level < LEVEL_COUNT; level++) {
        g_ptr_array_set_size(coarse, 0);
        for (guint i = 0; i < index->segments->len; i++) {
            struct segment *segment = index->segments->pdata[i];
            if (segment->label.level == level && !segment->is_replaced && !segment->is_missing)
                g_ptr_array_add(coarse, segment);
        }
        for (guint i = 0; coarse->len && i < index->segments->len; i++) {
            struct segment *segment = index->segments->pdata[i];
            size_t at =
                LOWER_BOUND(each, coarse->len,
                            segment_label_last(label_at(coarse, each)) < segment->label.sequence);
            segment->has_coarser_copy |=
                segment->label.level < level && at < coarse->len &&
                label_at(coarse, at)->sequence <= segment_label_last(&segment->label);
        }
    }
}

void index_update(struct index *index)
{
    index_sort(index->segments);
    find_replaced(index);
    find_coarser_copies(index);
}

/* True if the segment at this position is faulty, and a finer one starts where it does. */
static bool has_substitute(const GPtrArray *segments, guint position)
{
    const struct segment *segment = segments->pdata[position];
    return (segment->has_failed || segment->is_missing) && position + 1 < segments->len &&
           label_at(segments, position + 1)->sequence == segment->label.sequence;
}

GPtrArray *index_select(const struct index *index, unsigned level)
{
    GPtrArray *chosen = g_ptr_array_new();
    uint64_t last = 0;
    for (guint i = 0; i < index->segments->len; i++) {
        struct segment *segment = index->segments->pdata[i];
        if (segment->label.level > level || segment->label.sequence <= last ||
            segment->is_replaced || (segment->is_missing && segment->has_coarser_copy) ||
            has_substitute(index->segments, i))
            continue;
        g_ptr_array_add(chosen, segment);
        last = segment_label_last(&segment->label);
    }
    return chosen;
}

void index_add_gap(GArray *events, enum gap_cause cause, struct stretch range)
{
    if (stretch_is_empty(range))
        return;
    struct event gap = {
        .kind = EVENT_GAP,
        .cause = cause,
        .time_ns = range.since_ns,
        .duration_ns = range.until_ns - range.since_ns,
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

static int compare_starts(const void *left, const void *right, void *index)
{
    return ORDER(index_recorded(index, *(struct segment *const *)left).since_ns,
                 index_recorded(index, *(struct segment *const *)right).since_ns);
}

void index_find_gaps(const struct index *index, const GPtrArray *segments, struct stretch range,
                     GArray *gaps)
{
    /* A wrong clock in one boot can put that boot's segments out of order. */
    g_autoptr(GPtrArray) by_time = g_ptr_array_copy((GPtrArray *)segments, NULL, NULL);
    g_ptr_array_sort_with_data(by_time, compare_starts, (void *)index);
    int64_t end_ns = MIN(range.until_ns, index_now_ns(index));
    int64_t covered_ns = range.since_ns;
    uint64_t previous = 0;
    for (guint i = 0; i < by_time->len; i++) {
        const struct segment *segment = by_time->pdata[i];
        struct stretch recorded = index_recorded(index, segment);
        if (previous || range.since_ns)
            index_add_gap(gaps, cause_between(previous, segment->label.sequence),
                          (struct stretch){covered_ns, MIN(recorded.since_ns, end_ns)});
        covered_ns = MAX(covered_ns, recorded.until_ns);
        previous = segment_label_last(&segment->label);
    }
    if (previous || range.since_ns)
        index_add_gap(gaps, cause_between(previous, index->last_sequence + 1),
                      (struct stretch){covered_ns, end_ns});
}
