#include "client/analysis/diff.h"

#include <math.h>

#include "client/analysis/diff-waits.h"
#include "common/clock.h"

#define BRANCH_KEY_BYTES offsetof(struct branch, node)
#define PREFETCH_DISTANCE 8
/* The standard deviation of the length of a wait that history has timed. */
#define SWEPT_WAIT_ERROR_NS (25.0 * NS_PER_MS)

/* An entry in the hash table of children. Most nodes have one child, which `first_child` finds, so
 * only the later children are in the table. */
struct branch {
    uint32_t parent;
    uint32_t function;
    uint32_t node;
};

uint32_t diff_node_count(const struct diff *diff)
{
    return diff->nodes->len - 1;
}

static struct diff_node *node_at(const struct diff *diff, uint32_t id)
{
    return &g_array_index(diff->nodes, struct diff_node, id);
}

const struct diff_node *diff_node(const struct diff *diff, uint32_t id)
{
    return node_at(diff, id);
}

static struct change *self_at(const struct diff *diff, uint32_t id)
{
    return &g_array_index(diff->selves, struct change, node_at(diff, id)->self);
}

const struct change *diff_node_self(const struct diff *diff, uint32_t id)
{
    return self_at(diff, id);
}

const struct diff_function *diff_function(const struct diff *diff, uint32_t id)
{
    return diff->functions->pdata[id];
}

uint32_t diff_function_count(const struct diff *diff)
{
    return diff->functions->len - 1;
}

uint32_t diff_stack_node(const struct diff *diff, enum side side, uint32_t stack)
{
    return diff->stack_nodes[side][stack];
}

struct estimate diff_scale(const struct diff *diff, enum side side, int64_t weight_ns,
                           double squared_weights)
{
    double scale = diff->normalization.scales[side];
    return (struct estimate){llroundl((long double)weight_ns * scale),
                             squared_weights * scale * scale};
}

struct estimate diff_estimate(const struct diff *diff, enum side side, uint32_t stack,
                              int64_t weight_ns, double squared_weights)
{
    const struct view *view = diff->views[side];
    const struct view_stack *whole = view_stack(view, stack);
    if ((whole->flags & (SAMPLE_OFF_CPU | SAMPLE_SUMMED)) != SAMPLE_OFF_CPU)
        return diff_scale(diff, side, weight_ns, squared_weights);
    double error_ns = view->profile->stalls ? SWEPT_WAIT_ERROR_NS : 0;
    return diff_scale(diff, side, weight_ns,
                      MIN((double)whole->samples * error_ns * error_ns, squared_weights));
}

uint32_t diff_node_root(const struct diff *diff, uint32_t node)
{
    while (diff_node(diff, node)->parent)
        node = diff_node(diff, node)->parent;
    return node;
}

bool diff_roots_are_exact(const struct diff *diff)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct view *view = diff->views[side];
        if (view->summary.thinning.splits_processes || grouping_needs_threads(view->filters->by))
            return false;
    }
    return true;
}

bool diff_is_notable(const struct diff *diff, const struct change *change)
{
    int64_t jitter_ns = change_longer_ns(change) / 100 * DIFF_WAITS_JITTER_PERCENT;
    return !significance_row_is_noise(&diff->sampling, change) &&
           ABS(change_ns(change)) >
               (diff_causes_include_waits(diff) ? MAX(jitter_ns, NS_PER_MS) : 0);
}

static int compare_identities(const void *left, const void *right)
{
    return function_compare(left, right);
}

uint32_t diff_function_id(const struct diff *diff, enum side side, uint32_t function)
{
    bool pooled;
    struct function common = module_matching_translate(
        diff->matching, side, view_function(diff->views[side], function), &pooled);
    return GPOINTER_TO_UINT(g_tree_lookup(diff->function_ids, &common));
}

static uint32_t add_function(struct diff *diff, enum side side, const struct function *own)
{
    bool pooled;
    struct function common = module_matching_translate(diff->matching, side, own, &pooled);
    uint32_t id = GPOINTER_TO_UINT(g_tree_lookup(diff->function_ids, &common));
    if (id)
        return id;

    size_t name_bytes = strlen(common.name) + 1;
    struct diff_function *added = g_malloc(sizeof *added + name_bytes);
    common.name = memcpy(added + 1, common.name, name_bytes);
    *added = (struct diff_function){.function = common, .pooled = pooled};
    id = diff->functions->len;
    g_ptr_array_add(diff->functions, added);
    g_tree_insert(diff->function_ids, &added->function, GUINT_TO_POINTER(id));
    return id;
}

static uint32_t add_node(struct diff *diff, uint32_t parent, uint32_t function)
{
    uint32_t id = diff->nodes->len;
    uint32_t first = node_at(diff, parent)->first_child;
    uint32_t *link =
        first ? &node_at(diff, first)->next_sibling : &node_at(diff, parent)->first_child;
    struct diff_node node = {.parent = parent, .function = function, .next_sibling = *link};
    *link = id;
    g_array_append_val(diff->nodes, node);
    return id;
}

static uint32_t extend_path(struct diff *diff, uint32_t parent, uint32_t function)
{
    /* Where one function stands for all of a module's unnamed code (`pooled`), its consecutive
     * frames become one node, because their number depends on each build's inlining. */
    if (node_at(diff, parent)->function == function && diff_function(diff, function)->pooled)
        return parent;
    uint32_t first = node_at(diff, parent)->first_child;
    if (!first)
        return add_node(diff, parent, function);
    if (node_at(diff, first)->function == function)
        return first;

    struct branch branch = {.parent = parent, .function = function};
    uint32_t hash = intern_table_hash(&diff->branches, &branch, BRANCH_KEY_BYTES);
    uint32_t id = intern_table_find(&diff->branches, &branch, BRANCH_KEY_BYTES, hash,
                                    intern_table_starts_with);
    if (id)
        return ((struct branch *)intern_table_entry(&diff->branches, id))->node;
    branch.node = add_node(diff, parent, function);
    intern_table_insert(&diff->branches, &branch, hash);
    return branch.node;
}

/* `is_compared` is from diff_waits_choose(), or NULL if the diff has no waits. */
static bool is_in_tree(const struct diff *diff, const struct view *view, const bool *is_compared,
                       uint32_t stack)
{
    return !(view_stack(view, stack)->flags & SAMPLE_OFF_CPU) ||
           (is_compared && (is_compared[stack] || !diff->sets_waits_apart));
}

/* Returns, for each of the view's paths, whether a stack of the diff's tree goes through it. */
static bool *find_used_paths(const struct diff *diff, const struct view *view,
                             const bool *is_compared)
{
    bool *is_used = g_new0(bool, (size_t)view_path_count(view) + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        is_used[view_stack(view, id)->path] |= is_in_tree(diff, view, is_compared, id);
    for (uint32_t id = view_path_count(view); id > 0; id--)
        is_used[view_path(view, id)->parent] |= is_used[id];
    return is_used;
}

/* Returns the diff node of each of the view's paths, or 0 if it has only waits that are left out.
 */
static uint32_t *merge_paths(struct diff *diff, enum side side, const bool *is_compared)
{
    const struct view *view = diff->views[side];
    g_autofree bool *is_used = find_used_paths(diff, view, is_compared);
    g_autofree uint32_t *functions = g_new0(uint32_t, (size_t)view_function_count(view) + 1);
    uint32_t *nodes = g_new0(uint32_t, (size_t)view_path_count(view) + 1);
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        if (!is_used[id])
            continue;
        if (!functions[path->function])
            functions[path->function] =
                add_function(diff, side, view_function(view, path->function));
        nodes[id] = extend_path(diff, nodes[path->parent], functions[path->function]);
        enum colour colour = view_path_colour(view, id);
        if (colour) {
            node_at(diff, nodes[id])->colour = colour;
            diff->has_highlights = true;
        }
    }
    return nodes;
}

static void add_self(struct diff *diff, uint32_t id, enum side side, struct estimate estimate)
{
    if (!node_at(diff, id)->self)
        node_at(diff, id)->self =
            g_array_append_vals(diff->selves, &(struct change){0}, 1)->len - 1;
    estimate_add(&self_at(diff, id)->sides[side], estimate);
    estimate_add(&diff->whole.sides[side], estimate);
}

/* The stacks' variances include thinning's, which cancels in a total that is exact. */
static void allow_for_thinning(struct diff *diff, enum side side)
{
    const struct thinning *thinning = &diff->views[side]->summary.thinning;
    struct sampling *sampling = &diff->sampling;
    struct estimate *cpu = &sampling->cpu.sides[side];
    if (!thinning->dropped || !cpu->time_ns)
        return;
    double added = diff_scale(diff, side, 0, thinning->variance).variance;
    double harmless =
        diff_scale(diff, side, 0, thinning->variance - thinning->total_variance).variance;
    sampling->thinned_weights_ns[side] = cpu->variance / (double)cpu->time_ns;
    sampling->full_weights_ns[side] = (cpu->variance - added) / (double)cpu->time_ns;
    sampling->samples[side] += thinning->splits_processes ? 0 : thinning->dropped;
    cpu->variance = fmax(cpu->variance - harmless, 0);
    diff->whole.sides[side].variance = fmax(diff->whole.sides[side].variance - harmless, 0);
}

static void add_side(struct diff *diff, enum side side, const bool *is_compared)
{
    const struct view *view = diff->views[side];
    g_autofree uint32_t *nodes = merge_paths(diff, side, is_compared);
    uint32_t frequency_hz = view->profile->frequency_hz;
    if (frequency_hz)
        diff->sampling.periods_ns[side] =
            diff->normalization.scales[side] * NS_PER_S / frequency_hz;
    uint32_t count = view_stack_count(view);
    diff->stack_nodes[side] = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        uint32_t upcoming = view_stack(view, MIN(id + PREFETCH_DISTANCE, count))->path;
        __builtin_prefetch(node_at(diff, nodes[upcoming]));
        const struct view_stack *stack = view_stack(view, id);
        struct estimate estimate =
            diff_estimate(diff, side, id, stack->weight_ns, stack->squared_weights);
        if (!(stack->flags & SAMPLE_OFF_CPU)) {
            estimate_add(&diff->sampling.cpu.sides[side], estimate);
            diff->sampling.samples[side] += stack->samples;
        } else if (is_compared) {
            estimate_add(&(is_compared[id] ? &diff->waiting : &diff->idle)->sides[side], estimate);
        }
        if (!is_in_tree(diff, view, is_compared, id))
            continue;
        diff->stack_nodes[side][id] = nodes[stack->path];
        add_self(diff, nodes[stack->path], side, estimate);
    }
    allow_for_thinning(diff, side);
}

/* Walks the tree depth first. `totals` holds the running total of each node from the root down to
 * the current node. */
static void sum_functions(struct diff *diff)
{
    g_autofree uint32_t *open_calls = g_new0(uint32_t, diff->functions->len);
    g_autofree bool *is_seen = g_new0(bool, diff->functions->len);
    g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(struct change));
    guint depth = 0;
    for (uint32_t id = node_at(diff, 0)->first_child; id;) {
        const struct diff_node *node = node_at(diff, id);
        struct diff_function *function = diff->functions->pdata[node->function];
        function->colour = !is_seen[node->function] || function->colour == node->colour
                               ? node->colour
                               : COLOUR_NONE;
        is_seen[node->function] = true;
        change_add(&function->self, self_at(diff, id));
        open_calls[node->function]++;
        if (++depth >= totals->len)
            g_array_set_size(totals, depth + 1);
        g_array_index(totals, struct change, depth) = *self_at(diff, id);

        for (id = node->first_child; !id && node->function; node = node_at(diff, node->parent)) {
            struct change *total = &g_array_index(totals, struct change, depth--);
            change_add(total - 1, total);
            function = diff->functions->pdata[node->function];
            if (--open_calls[node->function] == 0)
                change_add(&function->total, total);
            id = node->next_sibling;
        }
    }
}

static bool records_waits(const struct view *view)
{
    return view->profile->wall || view->summary.off_cpu_ns;
}

static struct diff *make(const struct view *old, const struct view *new, enum per per,
                         bool with_idle)
{
    struct diff *diff = g_new(struct diff, 1);
    *diff = (struct diff){
        .views = {old, new},
        .sampling.cut_short = !old->profile->ended || !new->profile->ended,
        .has_waits = records_waits(old) && records_waits(new),
        .nodes =
            g_array_sized_new(FALSE, FALSE, sizeof(struct diff_node), view_path_count(old) + 1),
        .selves = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct change)), 1),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .function_ids = g_tree_new(compare_identities),
    };
    diff->matching = module_matching_new(diff->views);
    diff->normalization = normalization_choose(diff->views, per);
    intern_table_init(&diff->branches, sizeof(struct branch));
    g_array_append_vals(diff->nodes, &(struct diff_node){0}, 1);
    g_ptr_array_add(diff->functions, NULL);

    bool *is_compared[SIDE_COUNT] = {0};
    if (diff->has_waits)
        diff_waits_choose(diff, with_idle, is_compared);
    diff->sets_waits_apart = diff->has_waits && (old->profile->stalls || new->profile->stalls);
    for (int side = 0; side < SIDE_COUNT; side++)
        add_side(diff, side, is_compared[side]);
    intern_table_clear(&diff->branches);
    sum_functions(diff);
    diff->waits = diff->has_waits ? diff_waits_rank(diff, is_compared)
                                  : g_array_new(FALSE, FALSE, sizeof(struct diff_wait));
    for (int side = 0; side < SIDE_COUNT; side++)
        g_free(is_compared[side]);
    return diff;
}

struct diff *diff_new(const struct view *old, const struct view *new, enum per per)
{
    return make(old, new, per, false);
}

struct diff *diff_new_with_idle(const struct view *old, const struct view *new, enum per per)
{
    return make(old, new, per, true);
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    g_tree_unref(diff->function_ids);
    g_ptr_array_unref(diff->functions);
    g_array_unref(diff->nodes);
    g_array_unref(diff->selves);
    g_array_unref(diff->waits);
    for (int side = 0; side < SIDE_COUNT; side++)
        g_free(diff->stack_nodes[side]);
    module_matching_free(diff->matching);
    g_free(diff);
}

static bool reaches(const struct diff *diff, const struct change *change, double min_percent)
{
    return (double)ABS(change_ns(change)) * 100 >=
           (double)change_longer_ns(&diff->whole) * min_percent;
}

static int compare_changes(const struct change *left, const struct change *right)
{
    int64_t order = ABS(change_ns(right)) - ABS(change_ns(left));
    if (!order)
        order = change_longer_ns(right) - change_longer_ns(left);
    return (order > 0) - (order < 0);
}

static int compare_functions(const void *left_id, const void *right_id, void *diff)
{
    const struct diff_function *left = diff_function(diff, *(const uint32_t *)left_id);
    const struct diff_function *right = diff_function(diff, *(const uint32_t *)right_id);
    int order = compare_changes(&left->self, &right->self);
    if (!order)
        order = compare_changes(&left->total, &right->total);
    return order ? order : function_compare(&left->function, &right->function);
}

/* The sort keys of a node. Copying the keys saves four cache misses in each comparison. */
struct ranked_node {
    int64_t change_ns; /* absolute value */
    int64_t longer_ns;
    uint32_t id;
};

static int compare_nodes(const void *left_node, const void *right_node)
{
    const struct ranked_node *left = left_node;
    const struct ranked_node *right = right_node;
    int64_t order = right->change_ns - left->change_ns ?: right->longer_ns - left->longer_ns;
    return (order > 0) - (order < 0);
}

GArray *diff_rank_functions(const struct diff *diff, double min_percent)
{
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id < diff->functions->len; id++) {
        const struct diff_function *function = diff_function(diff, id);
        enum function_kind kind = function->function.kind;
        if (kind != FUNCTION_PROCESS && kind != FUNCTION_INCOMPLETE &&
            reaches(diff, &function->self, min_percent))
            g_array_append_val(ranked, id);
    }
    g_array_sort_with_data(ranked, compare_functions, (void *)diff);
    return ranked;
}

GArray *diff_rank_paths(const struct diff *diff, double min_percent)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ranked_node));
    for (uint32_t id = 1; id <= diff_node_count(diff); id++) {
        __builtin_prefetch(self_at(diff, MIN(id + 8 * PREFETCH_DISTANCE, diff_node_count(diff))));
        const struct change *self = self_at(diff, id);
        struct ranked_node row = {ABS(change_ns(self)), change_longer_ns(self), id};
        if (row.longer_ns && reaches(diff, self, min_percent))
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_nodes);
    GArray *ranked = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), rows->len);
    for (guint i = 0; i < rows->len; i++)
        g_array_append_val(ranked, g_array_index(rows, struct ranked_node, i).id);
    return ranked;
}

const struct pattern *diff_uneven_pattern(const struct diff *diff)
{
    const GPtrArray *patterns = diff->views[SIDE_OLD]->filters->patterns;
    for (guint i = 0; i < patterns->len; i++) {
        const struct pattern *pattern = patterns->pdata[i];
        for (guint step = 0; step < pattern->step_count; step++) {
            unsigned old = pattern_closest_fit(pattern, step, diff->views[SIDE_OLD]->contenders);
            unsigned new = pattern_closest_fit(pattern, step, diff->views[SIDE_NEW]->contenders);
            if (old != new &&old != FIT_NONE &&new != FIT_NONE)
                return pattern;
        }
    }
    return NULL;
}

void diff_path_functions(const struct diff *diff, uint32_t node, GArray *functions)
{
    guint depth = 0;
    for (uint32_t id = node; id; id = node_at(diff, id)->parent)
        depth++;
    g_array_set_size(functions, depth);
    for (uint32_t id = node; id; id = node_at(diff, id)->parent)
        g_array_index(functions, uint32_t, --depth) = node_at(diff, id)->function;
}
