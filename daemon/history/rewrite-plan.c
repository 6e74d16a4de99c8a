#include "daemon/history/rewrite-plan.h"

#include "daemon/thinning/level.h"

/* Raw segments are indexed once they have this size or age. */
#define RAW_DUE_BYTES (512u << 10)
#define RAW_DUE_NS (600 * NS_PER_S)
/* A thinned level is thinned again once this much of it is new. Less than a cell of the next level
 * hardly shrinks, so that waits for the larger size. */
#define THINNING_MIN_BYTES (256u << 10)
#define THINNING_DUE_BYTES (768u << 10)
/* A rewrite holds its input in memory, and a query reads whole parts of the result. */
#define INPUT_MAX_BYTES (4u << 20)
/* Segments of a level are joined when there are this many of similar size. */
#define JOINED_MIN 4
/* Small thinned segments are mostly the same names, and shrink only by being joined. So under a
 * small limit on size, two are enough, and their input may be this part of the limit. */
#define THINNED_PER_LIMIT 2
/* The oldest segment of a level is cut when this part of the retention time has expired in it. */
#define EXPIRED_PER_RETENTION 100

struct planner {
    const struct index *index;
    const struct history_limits *limits;
    GPtrArray *candidates; /* one level's segments, or the raw ones */
};

static const struct segment *candidate(const struct planner *planner, guint position)
{
    return planner->candidates->pdata[position];
}

static void list_candidates(const struct planner *planner, bool is_indexed, unsigned level)
{
    g_ptr_array_set_size(planner->candidates, 0);
    for (guint i = 0; i < planner->index->segments->len; i++) {
        struct segment *segment = planner->index->segments->pdata[i];
        if (segment->label.is_indexed == is_indexed && segment->label.level == level &&
            segment->label.ended && segment->name && segment->memory_fd < 0 &&
            !segment->is_missing && !segment->is_replaced && !segment->is_kept_as_is)
            g_ptr_array_add(planner->candidates, segment);
    }
}

static bool is_of_this_boot(const struct planner *planner, const struct segment *segment)
{
    return sd_id128_equal(segment->label.boot_id, planner->index->boot_id);
}

/* This boot's times follow the clock when it is set, and those of earlier boots do not. A level
 * must be thinned in whole segments, so that no sequence number is in a coarser one twice. */
static bool adjoins(const struct planner *planner, guint position)
{
    const struct segment *left = candidate(planner, position - 1);
    const struct segment *right = candidate(planner, position);
    return !right->is_taken_alone &&
           right->label.sequence == segment_label_last(&left->label) + 1 &&
           left->has_coarser_copy == right->has_coarser_copy &&
           is_of_this_boot(planner, left) == is_of_this_boot(planner, right) &&
           index_recorded(planner->index, right).since_ns + NS_PER_S >=
               index_recorded(planner->index, left).until_ns;
}

static uint64_t limit_bytes(const struct planner *planner, uint64_t bytes, unsigned parts)
{
    return MIN(bytes, planner->limits->max_bytes / parts);
}

/* True if the candidates from `first` to `last`, of this size, may be one segment of `level`. */
static bool fits(const struct planner *planner, guint first, guint last, uint64_t bytes,
                 unsigned level)
{
    int64_t limit_ns = (level ? planner->limits->retention_ns : planner->limits->detail_ns) /
                       (level ? SEGMENTS_PER_LIMIT : EXPIRED_PER_RETENTION);
    return last - first < REWRITE_MAX_INPUTS &&
           bytes <= limit_bytes(planner, INPUT_MAX_BYTES,
                                level ? THINNED_PER_LIMIT : SEGMENTS_PER_LIMIT) &&
           index_recorded(planner->index, candidate(planner, last)).until_ns -
                   index_recorded(planner->index, candidate(planner, first)).since_ns <=
               limit_ns;
}

static void add_input(struct rewrite *rewrite, GStrvBuilder *names, const struct index *index,
                      struct segment *input)
{
    struct segment_label *label = &rewrite->label;
    struct stretch spanned = index_spanned(index, input);
    label->earliest_ns = MIN(label->earliest_ns, spanned.since_ns - label->epoch_ns);
    label->latest_ns = MAX(label->latest_ns, spanned.until_ns - label->epoch_ns);
    label->until_ns = MAX(label->until_ns, index_recorded(index, input).until_ns - label->epoch_ns);
    g_ptr_array_add(rewrite->inputs, segment_hold(input));

    struct segment_label current = input->label;
    current.epoch_ns = index_shift_ns(index, input);
    g_autofree char *text = segment_label_format(&current);
    g_strv_builder_add_many(names, text, input->name, NULL);
}

/* The result has the candidates from `first` to before `end`, from `since_ns` on. */
static struct rewrite *make_rewrite(const struct planner *planner, guint first, guint end,
                                    unsigned level, int64_t since_ns)
{
    const struct index *index = planner->index;
    const struct segment *last = candidate(planner, end - 1);
    struct rewrite *rewrite = g_new(struct rewrite, 1);
    rewrite->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)segment_release);
    struct segment_label *label = &rewrite->label;
    *label = last->label;
    label->sequence = candidate(planner, first)->label.sequence;
    label->later_count = segment_label_last(&last->label) - label->sequence;
    label->is_indexed = true;
    label->level = level;
    label->epoch_ns = index_shift_ns(index, last);
    label->since_ns = index_recorded(index, candidate(planner, first)).since_ns - label->epoch_ns;

    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_add(names, "");
    for (guint i = first; i < end; i++)
        add_input(rewrite, names, index, planner->candidates->pdata[i]);
    if (since_ns)
        label->earliest_ns = label->since_ns = since_ns - label->epoch_ns;
    rewrite->names = g_strv_builder_end(names);
    g_free(rewrite->names[0]);
    rewrite->names[0] = segment_label_format(label);
    return rewrite;
}

/* Candidates are due once they have `bytes`, or have `min_bytes` and began `age_ns` ago. */
struct due {
    uint64_t bytes;
    uint64_t min_bytes;
    int64_t age_ns;
};

/* Rewrites the oldest candidates that `level` lacks, if all such together are due. */
static struct rewrite *plan_new(const struct planner *planner, unsigned level, struct due due)
{
    guint count = planner->candidates->len;
    guint first = count;
    uint64_t bytes = 0;
    for (guint i = count; i--;) {
        if (level && candidate(planner, i)->has_coarser_copy)
            continue;
        first = i;
        bytes += candidate(planner, i)->bytes;
    }
    if (first == count)
        return NULL;
    int64_t age_ns = index_now_ns(planner->index) -
                     index_recorded(planner->index, candidate(planner, first)).since_ns;
    if (bytes < (age_ns < due.age_ns ? due.bytes : due.min_bytes))
        return NULL;
    guint end = first + 1;
    for (bytes = candidate(planner, first)->bytes; end < count && adjoins(planner, end); end++) {
        bytes += candidate(planner, end)->bytes;
        if (!fits(planner, first, end, bytes, level))
            break;
    }
    return make_rewrite(planner, first, end, level, 0);
}

/* Joins a run in which no segment is larger than all the later ones together. So a sample is
 * rewritten only when its segment grows by a large factor. */
static struct rewrite *plan_join(const struct planner *planner, unsigned level)
{
    for (guint end = planner->candidates->len; end > 1; end--) {
        guint first = end - 1;
        uint64_t bytes = candidate(planner, first)->bytes;
        for (; first && adjoins(planner, first); first--) {
            uint64_t earlier_bytes = candidate(planner, first - 1)->bytes;
            if (earlier_bytes > MAX(bytes, 2 * candidate(planner, first)->bytes) ||
                !fits(planner, first - 1, end - 1, bytes + earlier_bytes, level))
                break;
            bytes += earlier_bytes;
        }
        bool is_large = bytes > planner->limits->max_bytes / SEGMENTS_PER_LIMIT;
        if (end - first >= (is_large ? 2 : JOINED_MIN))
            return make_rewrite(planner, first, end, level, 0);
    }
    return NULL;
}

static struct rewrite *plan_cut(const struct planner *planner, unsigned level)
{
    if (!planner->candidates->len)
        return NULL;
    int64_t retention_ns = planner->limits->retention_ns;
    int64_t oldest_ns = index_now_ns(planner->index) - retention_ns;
    struct stretch recorded = index_recorded(planner->index, candidate(planner, 0));
    bool is_due =
        oldest_ns - recorded.since_ns > MAX(retention_ns / EXPIRED_PER_RETENTION, NS_PER_S);
    return is_due && oldest_ns < recorded.until_ns ? make_rewrite(planner, 0, 1, level, oldest_ns)
                                                   : NULL;
}

/* Coarse levels come first, so that they keep up while old raw segments are worked off. */
struct rewrite *rewrite_plan_next(const struct index *index, const struct history_limits *limits)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    struct planner planner = {index, limits, candidates};
    struct rewrite *rewrite = NULL;
    uint64_t due_bytes = limit_bytes(&planner, THINNING_DUE_BYTES, 4 * SEGMENTS_PER_LIMIT);
    uint64_t min_bytes = MIN(THINNING_MIN_BYTES, due_bytes);
    for (unsigned level = LEVEL_COUNT - 1; level > 0 && !rewrite; level--) {
        list_candidates(&planner, true, level);
        if (level + 1 < LEVEL_COUNT)
            rewrite = plan_new(&planner, level + 1,
                               (struct due){due_bytes, min_bytes, levels[level + 1].cell_ns});
        rewrite = rewrite ?: plan_join(&planner, level) ?: plan_cut(&planner, level);
    }
    if (rewrite)
        return rewrite;
    list_candidates(&planner, true, 0);
    rewrite = plan_new(&planner, 1, (struct due){0});
    if (rewrite)
        return rewrite;

    list_candidates(&planner, false, 0);
    bool detail_expires = limits->detail_ns < limits->retention_ns;
    return plan_new(
        &planner, 0,
        (struct due){limit_bytes(&planner, RAW_DUE_BYTES, SEGMENTS_PER_LIMIT), 0,
                     detail_expires ? MIN(RAW_DUE_NS, limits->detail_ns / 2) : RAW_DUE_NS});
}
