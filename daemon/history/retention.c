#include "daemon/history/retention.h"

#include "daemon/thinning/level.h"

/* Each segment in memory takes a file descriptor. */
#define MEMORY_MAX_SEGMENTS 128

static int64_t age_ns(const struct index *index, const struct segment *segment)
{
    return index_now_ns(index) - index_recorded(index, segment).until_ns;
}

static bool has_expired(const struct index *index, const struct history_limits *limits,
                        const struct segment *segment)
{
    /* Full detail waits until it is thinned, unless there is no directory to do that in. It also
     * waits for a query that has planned to read it, which would report a false gap. */
    bool has_copy = segment->has_coarser_copy || segment->is_replaced || segment->directory_fd < 0;
    bool is_spare = !segment->label.level && has_copy && !segment->reader_count;
    int64_t limit_ns = is_spare ? limits->detail_ns : limits->retention_ns;
    return age_ns(index, segment) >= limit_ns || (segment->is_replaced && !segment->reader_count);
}

static bool is_backlog(const struct history_limits *limits, const struct segment *segment)
{
    return !segment->label.is_indexed && !segment->is_kept_as_is &&
           segment->label.sequence <= limits->backlog_sequence;
}

/* Returns the thinned segment that is furthest past its level's reach, or else the oldest segment.
 * Returns NULL if only the open one is left. */
static struct segment *choose_for_size(const struct index *index,
                                       const struct history_limits *limits)
{
    struct segment *oldest = NULL;
    struct segment *chosen = NULL;
    double chosen_ns = 0;
    for (guint i = 0; i < index->segments->len; i++) {
        struct segment *segment = index->segments->pdata[i];
        if (!segment->label.ended || segment->is_replaced || is_backlog(limits, segment))
            continue;
        oldest = oldest ?: segment;
        double scaled_ns = (double)age_ns(index, segment) / levels[segment->label.level].reach;
        if (segment->has_coarser_copy && (!chosen || scaled_ns > chosen_ns)) {
            chosen = segment;
            chosen_ns = scaled_ns;
        }
    }
    return chosen ?: oldest;
}

/* Returns NULL if history is within its limits. */
static struct segment *choose_early(const struct index *index, const struct history_limits *limits)
{
    uint64_t bytes = 0;
    uint64_t memory_bytes = 0;
    size_t memory_count = 0;
    struct segment *in_memory = NULL;
    for (guint i = 0; i < index->segments->len; i++) {
        struct segment *segment = index->segments->pdata[i];
        /* A slow reader that holds a replaced segment must not cost anyone else history. */
        bytes += is_backlog(limits, segment) || segment->is_replaced
                     ? 0
                     : segment_footprint_bytes(segment);
        if (segment->memory_fd < 0)
            continue;
        memory_bytes += segment->bytes;
        memory_count++;
        in_memory = in_memory ?: segment->label.ended ? segment : NULL;
    }
    if (bytes > limits->max_bytes)
        return choose_for_size(index, limits);
    bool is_full = memory_bytes > HISTORY_MEMORY_MAX_BYTES || memory_count > MEMORY_MAX_SEGMENTS;
    return is_full ? in_memory : NULL;
}

static void note_early(const struct index *index, const struct segment *segment,
                       struct early_deletions *early)
{
    int64_t until_ns = index_recorded(index, segment).until_ns;
    if (segment->has_coarser_copy && !segment->label.level)
        early->detail_until_ns = MAX(early->detail_until_ns, until_ns);
    if (segment == index->segments->pdata[0] && !segment->has_coarser_copy)
        early->history_until_ns = MAX(early->history_until_ns, until_ns);
}

void retention_apply(struct index *index, const struct history_limits *limits,
                     struct early_deletions *early)
{
    for (guint i = index->segments->len; i--;) {
        struct segment *segment = index->segments->pdata[i];
        if (segment->label.ended && has_expired(index, limits, segment)) {
            segment_delete_file(segment);
            g_ptr_array_remove_index(index->segments, i);
        }
    }
    for (struct segment *segment; (segment = choose_early(index, limits));) {
        note_early(index, segment, early);
        segment_delete_file(segment);
        g_ptr_array_remove(index->segments, segment);
    }
}
