#include "daemon/query/plan.h"

#include "common/error.h"
#include "daemon/query/draft.h"
#include "daemon/thinning/level.h"

/* Costs are in bytes, which predict the time of reading better than samples do. Opening a segment
 * and reading its index costs as much as this many. */
#define SEGMENT_COST_BYTES (24u << 10)
/* Up to this cost, an answer has full detail. So does one that needs this few segments. */
#define QUICK_BYTES (12u << 20)
#define QUICK_SEGMENTS 2
/* To reach enough samples, a query reads this much, or this much for each sample that it wants. */
#define READ_MAX_BYTES (24u << 20)
#define READ_BYTES_PER_SAMPLE 64
/* It reads this many times as much to find a process that the levels have pooled. */
#define SEARCH_FACTOR 4
/* It reads this much of a finer level for a part of a cell at an end of its range. */
#define EDGE_BYTES (4u << 20)

/* Writes wait while a plan is made, and indexes may have to come from a slow disk. */
#define ATTEMPT_US 100000

/* A level may have four times enough. Past this many times, it is thinned further as it is read. */
#define SURPLUS_FACTOR 1.6

struct planner {
    const struct index *index;
    const struct question *question;
    struct part_finder *finder;
    struct plan *plan;
    unsigned contents;    /* those that are being planned */
    int64_t *deadline_us; /* monotonic; 0 until the first index is read */
};

/* What a draft would cost and give. */
struct estimate {
    uint64_t cost_bytes; /* of indexed segments; raw ones are in every draft */
    uint64_t raw_bytes;
    double samples; /* how many equal samples would be as exact */
    double ratio;   /* of the samples at the draft's level */
    bool is_thinned;
    struct stretch hidden;
};

unsigned plan_stored_contents(const struct segment *segment, unsigned contents)
{
    bool sums_samples = !segment->label.level && contents & CONTENT_BIT(CONTENT_TOTALS);
    return sums_samples ? contents | CONTENT_BIT(CONTENT_CPU) : contents;
}

static const struct draft_read *read_at(const struct draft *draft, guint position)
{
    return &g_array_index(draft->reads, struct draft_read, position);
}

static const struct finding *find_parts(const struct planner *planner, struct segment *segment)
{
    static const struct finding unread = {0};
    if (!part_finder_has_read(planner->finder, segment)) {
        *planner->deadline_us = *planner->deadline_us ?: g_get_monotonic_time() + ATTEMPT_US;
        planner->plan->is_complete &= g_get_monotonic_time() < *planner->deadline_us;
    }
    return planner->plan->is_complete ? part_finder_find(planner->finder, segment) : &unread;
}

static struct stretch find_hidden(const struct planner *planner, const struct draft *draft)
{
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    for (guint i = 0; part_finder_is_narrow(planner->finder) && i < draft->reads->len; i++) {
        const struct draft_read *read = read_at(draft, i);
        struct stretch time =
            stretch_overlap(read->range, index_recorded(planner->index, read->segment));
        if (!read->segment->label.level)
            continue;
        g_ptr_array_add(findings, (void *)find_parts(planner, read->segment));
        g_array_append_val(times, time);
    }
    g_autofree bool *is_hiding = part_finder_find_hiding(planner->finder, findings);
    struct stretch hidden = {INT64_MAX, INT64_MIN};
    for (guint i = 0; i < times->len; i++)
        if (is_hiding[i])
            hidden = stretch_hull(hidden, g_array_index(times, struct stretch, i));
    return hidden;
}

/* Returns how much of the segment's time the read takes. */
static double share_of_segment(const struct planner *planner, const struct draft_read *read)
{
    struct stretch whole = index_recorded(planner->index, read->segment);
    struct stretch part = stretch_overlap(whole, read->range);
    return stretch_is_empty(part) ? 0
                                  : (double)(part.until_ns - part.since_ns) /
                                        (double)(whole.until_ns - whole.since_ns);
}

/* Stops reading indexes once the cost is over `max_bytes`. */
static struct estimate estimate(const struct planner *planner, const struct draft *draft,
                                unsigned level, uint64_t max_bytes)
{
    struct estimate result = {.cost_bytes = (uint64_t)draft->reads->len * SEGMENT_COST_BYTES};
    struct part_sums of_level = {0};
    double all_weight = 0;
    for (guint i = 0; i < draft->reads->len && result.cost_bytes <= max_bytes; i++) {
        struct segment *segment = read_at(draft, i)->segment;
        const struct finding *finding = find_parts(planner, segment);
        double share = share_of_segment(planner, read_at(draft, i));
        unsigned contents = plan_stored_contents(segment, planner->contents);
        result.raw_bytes += finding->has_index ? 0 : segment->bytes;
        all_weight += share * finding->sums[CONTENT_CPU].weight;
        for (int content = 0; content < CONTENT_COUNT; content++) {
            const struct part_sums *sums = &finding->sums[content];
            if (!(contents & CONTENT_BIT(content)))
                continue;
            result.cost_bytes += sums->cost_bytes;
            result.is_thinned |= segment->label.level && sums->is_thinned;
            of_level.rows += segment->label.level ? share * sums->rows : 0;
        }
        if (segment->label.level == level && planner->contents & CONTENT_BIT(CONTENT_CPU)) {
            of_level.weight += share * finding->sums[CONTENT_CPU].weight;
            of_level.squared_weights += share * finding->sums[CONTENT_CPU].squared_weights;
        }
    }
    result.ratio = of_level.weight > 0 ? of_level.squared_weights / of_level.weight : 1;
    result.samples = of_level.weight > 0 ? all_weight / result.ratio : of_level.rows;
    if (result.cost_bytes <= max_bytes)
        result.hidden = find_hidden(planner, draft);
    return result;
}

static struct draft *make_draft(const struct planner *planner, struct stretch range, unsigned level)
{
    struct draft *draft = draft_new();
    draft_add(draft, planner->index, range, level, true);
    return draft;
}

static bool has_level(const struct draft *draft, unsigned level)
{
    for (guint i = 0; i < draft->reads->len; i++)
        if (read_at(draft, i)->segment->label.level == level)
            return true;
    return false;
}

static bool is_within(const struct planner *planner, const struct draft *draft, uint64_t max_bytes)
{
    if (draft->reads->len <= QUICK_SEGMENTS)
        return true;
    struct estimate cost = estimate(planner, draft, 0, max_bytes);
    return cost.cost_bytes + cost.raw_bytes <= max_bytes;
}

/* Returns the coarsest level that has enough, as far as the limit on reading allows. */
static unsigned choose_level(const struct planner *planner, uint32_t enough,
                             struct estimate *chosen)
{
    struct stretch range = planner->question->range;
    /* Level 1 has the same totals as full detail. */
    bool needs_no_detail =
        planner->contents == (CONTENT_BIT(CONTENT_TOTALS) | CONTENT_BIT(CONTENT_NOTES));
    *chosen = (struct estimate){.ratio = 1};
    scoped(draft) detail = make_draft(planner, range, 0);
    if ((enough == UINT32_MAX && !needs_no_detail) || is_within(planner, detail, QUICK_BYTES))
        return 0;

    uint64_t max_bytes = MAX(READ_MAX_BYTES, (uint64_t)enough * READ_BYTES_PER_SAMPLE);
    unsigned found = 0;
    for (unsigned level = enough == UINT32_MAX ? 2 : LEVEL_COUNT; level--;) {
        bool searches = !stretch_is_empty(chosen->hidden);
        if (found && !searches &&
            (!chosen->is_thinned || chosen->samples >= enough || (!level && needs_no_detail)))
            break;
        scoped(draft) draft = make_draft(planner, range, level);
        if (!has_level(draft, level))
            continue;
        uint64_t limit_bytes = max_bytes * (searches ? SEARCH_FACTOR : 1);
        struct estimate next = estimate(planner, draft, level, found ? limit_bytes : UINT64_MAX);
        if (found && next.cost_bytes > limit_bytes)
            break;
        /* Thinning is far behind, as after an upgrade. */
        if (!level && !found && next.raw_bytes > SEARCH_FACTOR * max_bytes)
            next.ratio = (double)next.raw_bytes / READ_BYTES_PER_SAMPLE / enough;
        *chosen = next;
        found = level;
    }
    return found;
}

/* True if a segment of `level` has time on both sides of `time_ns`, within one cell. */
static bool cuts_cell(const struct planner *planner, unsigned level, int64_t time_ns)
{
    if (!level || time_ns == cell_start_ns(time_ns, levels[level].cell_ns))
        return false;
    for (guint i = 0; i < planner->index->segments->len; i++) {
        const struct segment *segment = planner->index->segments->pdata[i];
        struct stretch recorded = index_recorded(planner->index, segment);
        if (segment->label.level && segment->label.level <= level && recorded.since_ns < time_ns &&
            time_ns < recorded.until_ns)
            return true;
    }
    return false;
}

static void add_with_edges(const struct planner *planner, struct draft *draft, struct stretch range,
                           unsigned level);

/* Adds a part of a cell of `level` from the finest level that is quick to read. */
static void add_edge(const struct planner *planner, struct draft *draft, struct stretch edge,
                     unsigned level)
{
    for (unsigned finer = 0; finer < level && !stretch_is_empty(edge); finer++) {
        scoped(draft) trial = make_draft(planner, edge, finer);
        if (stretch_is_empty(trial->coarser) && is_within(planner, trial, EDGE_BYTES)) {
            add_with_edges(planner, draft, edge, finer);
            return;
        }
    }
    draft_add(draft, planner->index, edge, level, true);
}

static void add_with_edges(const struct planner *planner, struct draft *draft, struct stretch range,
                           unsigned level)
{
    int64_t cell_ns = levels[level].cell_ns;
    struct stretch inner = range;
    if (cuts_cell(planner, level, range.since_ns))
        inner.since_ns = MIN(cell_border_ns(range.since_ns, cell_ns), range.until_ns);
    if (cuts_cell(planner, level, range.until_ns))
        inner.until_ns = MAX(cell_start_ns(range.until_ns, cell_ns), inner.since_ns);
    add_edge(planner, draft, (struct stretch){range.since_ns, inner.since_ns}, level);
    draft_add(draft, planner->index, inner, level, true);
    add_edge(planner, draft, (struct stretch){inner.until_ns, range.until_ns}, level);
}

/* `ratio` is that of the level's samples, and `surplus` how many times too many it has. */
static void adopt(const struct planner *planner, struct draft *draft, unsigned level, double ratio,
                  double surplus)
{
    struct plan *plan = planner->plan;
    for (guint i = 0; i < draft->reads->len; i++) {
        struct segment *segment = read_at(draft, i)->segment;
        struct plan_read read = {
            .segment = segment_hold(segment),
            .shift_ns = index_shift_ns(planner->index, segment),
            .range = read_at(draft, i)->range,
            .contents = planner->contents,
            /* Half of the ratio adds little noise to that of the level. */
            .ratio = surplus > 1                            ? ratio * surplus
                     : segment->label.level < MAX(level, 1) ? ratio / 2
                                                            : 1,
            .cell_ns = levels[level].cell_ns,
        };
        g_array_append_val(plan->reads, read);
        if (read.ratio > 1)
            draft_note_thinned(draft,
                               stretch_overlap(read.range, index_recorded(planner->index, segment)),
                               MAX(level, 1));
    }
    if (planner->contents & CONTENT_BIT(CONTENT_NOTES)) {
        g_array_append_vals(plan->events, draft->events->data, draft->events->len);
        plan->hidden = find_hidden(planner, draft);
    }
}

static void add_thinned(struct planner *planner, unsigned contents, uint32_t enough)
{
    planner->contents = contents;
    struct estimate chosen;
    unsigned level = choose_level(planner, enough, &chosen);
    scoped(draft) draft = draft_new();
    if (chosen.is_thinned)
        add_with_edges(planner, draft, planner->question->range, level);
    else
        draft_add(draft, planner->index, planner->question->range, level, true);
    double surplus = level && chosen.ratio > 1 ? chosen.samples / enough / SURPLUS_FACTOR : 1;
    adopt(planner, draft, level, chosen.ratio, surplus);
}

/* Gives the reach of full detail rounded down, and in a form that --since accepts. */
static bool fail_as_thinned(int64_t detail_ns, GError **error)
{
    long long seconds = MAX(detail_ns, 0) / NS_PER_S;
    g_autofree char *reach =
        seconds >= 3600 ? g_strdup_printf("%lldh%02lldm", seconds / 3600, seconds / 60 % 60)
        : seconds >= 60 ? g_strdup_printf("%lldm%02llds", seconds / 60, seconds % 60)
                        : g_strdup_printf("%llds", seconds);
    return error_set(error, ERROR_FAILED,
                     "only thinned history is left of a part of this range: drop --exact, or stay "
                     "within the last %s",
                     reach);
}

static bool add_detail(const struct planner *planner, GError **error)
{
    scoped(draft) draft = draft_new();
    draft_add(draft, planner->index, planner->question->range, 0, false);
    if (planner->question->exact && !stretch_is_empty(draft->coarser))
        return fail_as_thinned(index_now_ns(planner->index) - draft->coarser.until_ns, error);
    adopt(planner, draft, 0, 1, 1);
    return true;
}

struct plan *plan_new(const struct index *index, const struct question *question,
                      struct part_finder *finder, GError **error)
{
    struct plan *plan = g_new0(struct plan, 1);
    plan->reads = g_array_new(FALSE, FALSE, sizeof(struct plan_read));
    plan->events = g_array_new(FALSE, FALSE, sizeof(struct event));
    plan->is_complete = true;
    struct planner planner = {index, question, finder, plan, question->contents, &(int64_t){0}};
    if (question->exact || !question->enough_samples) {
        if (!add_detail(&planner, error))
            g_clear_pointer(&plan, plan_free);
        return plan;
    }
    unsigned apart =
        question->enough_regions ? question->contents & CONTENT_BIT(CONTENT_REGIONS) : 0;
    add_thinned(&planner, question->contents & ~apart, question->enough_samples);
    if (apart)
        add_thinned(&planner, apart, question->enough_regions);
    return plan;
}

void plan_free(struct plan *plan)
{
    for (guint i = 0; i < plan->reads->len; i++)
        segment_release(g_array_index(plan->reads, struct plan_read, i).segment);
    g_array_unref(plan->reads);
    g_array_unref(plan->events);
    g_free(plan);
}
