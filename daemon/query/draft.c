#include "daemon/query/draft.h"

#include "daemon/thinning/level.h"

struct draft *draft_new(void)
{
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){g_array_new(FALSE, FALSE, sizeof(struct draft_read)),
                            g_array_new(FALSE, FALSE, sizeof(struct event)),
                            {INT64_MAX, INT64_MIN}};
    return draft;
}

void draft_free(struct draft *draft)
{
    g_array_unref(draft->reads);
    g_array_unref(draft->events);
    g_free(draft);
}

void draft_note_thinned(struct draft *draft, struct stretch stretch, unsigned level)
{
    GArray *events = draft->events;
    struct event thinned = {stretch.since_ns, stretch.until_ns - stretch.since_ns,
                            levels[level].cell_ns, EVENT_THINNED, .cause = THINNED_LEVEL};
    struct event *last = events->len ? &g_array_index(events, struct event, events->len - 1) : NULL;
    if (!level || stretch_is_empty(stretch))
        return;
    if (last && last->kind == EVENT_THINNED && last->value == thinned.value &&
        last->time_ns + last->duration_ns == stretch.since_ns)
        last->duration_ns += thinned.duration_ns;
    else
        g_array_append_val(events, thinned);
}

static void add_segments(struct draft *draft, const struct index *index, const GPtrArray *segments,
                         struct stretch range)
{
    if (stretch_is_empty(range))
        return;
    index_find_gaps(index, segments, range, draft->events);
    for (guint i = 0; i < segments->len; i++) {
        struct draft_read read = {segments->pdata[i], range};
        if (stretch_is_empty(stretch_overlap(range, index_spanned(index, read.segment))))
            continue;
        g_array_append_val(draft->reads, read);
        draft_note_thinned(draft, stretch_overlap(range, index_recorded(index, read.segment)),
                           read.segment->label.level);
    }
}

/* The sequence numbers between two segments, and the time between them. */
struct hole {
    uint64_t after;
    uint64_t before;
    struct stretch time;
};

/* Returns the hole just before this position. */
static struct hole hole_at(const struct index *index, const GPtrArray *segments, guint position)
{
    struct hole hole = {0, UINT64_MAX, {0, index_now_ns(index)}};
    if (position) {
        const struct segment *earlier = segments->pdata[position - 1];
        hole.after = segment_label_last(&earlier->label);
        hole.time.since_ns = index_recorded(index, earlier).until_ns;
    }
    if (position < segments->len) {
        const struct segment *later = segments->pdata[position];
        hole.before = later->label.sequence;
        hole.time.until_ns = index_recorded(index, later).since_ns;
    }
    return hole;
}

/* Returns the finest level above `level` that has some of the hole, or 0. */
static unsigned find_filling(const struct index *index, struct hole hole, unsigned level)
{
    unsigned found = LEVEL_COUNT;
    for (guint i = 0; hole.after + 1 < hole.before && i < index->segments->len; i++) {
        const struct segment *segment = index->segments->pdata[i];
        if (segment->label.level > level && !segment->is_missing &&
            segment->label.sequence < hole.before &&
            segment_label_last(&segment->label) > hole.after &&
            !stretch_is_empty(stretch_overlap(hole.time, index_recorded(index, segment))))
            found = MIN(found, segment->label.level);
    }
    return found % LEVEL_COUNT;
}

/* A coarser level is taken up to the end of its cell, even past the range, but not past `limit_ns`.
 * Returns the time up to which history has been added. */
static int64_t add_level(struct draft *draft, const struct index *index, struct stretch range,
                         int64_t limit_ns, unsigned level, bool falls_back)
{
    g_autoptr(GPtrArray) segments = index_select(index, level);
    for (guint i = 0; i <= segments->len; i++) {
        struct hole hole = hole_at(index, segments, i);
        hole.time = stretch_overlap(hole.time, range);
        unsigned coarser = stretch_is_empty(hole.time) ? 0 : find_filling(index, hole, level);
        if (!coarser)
            continue;
        draft->coarser = stretch_hull(draft->coarser, hole.time);
        if (!falls_back)
            continue;
        int64_t cell_ns = levels[coarser].cell_ns;
        struct stretch cells = {MAX(cell_start_ns(hole.time.since_ns, cell_ns), range.since_ns),
                                MIN(cell_border_ns(hole.time.until_ns, cell_ns), limit_ns)};
        add_segments(draft, index, segments, (struct stretch){range.since_ns, cells.since_ns});
        range.since_ns = add_level(draft, index, cells, limit_ns, coarser, true);
    }
    add_segments(draft, index, segments, range);
    return MAX(range.since_ns, range.until_ns);
}

void draft_add(struct draft *draft, const struct index *index, struct stretch range, unsigned level,
               bool falls_back)
{
    add_level(draft, index, range, range.until_ns, level, falls_back);
}
