#include "client/analysis/diff-waits.h"

#include "client/model/wait-frame.h"
#include "common/clock.h"
#include "common/compare.h"

#define PLACE_KEY_BYTES (offsetof(struct diff_wait, reason) + sizeof(uint32_t))
#define BRANCH_KEY_BYTES offsetof(struct branch, place)

/* The waiting at a place, in one of the functions that it calls, before the diff has ids for its
 * functions. */
struct balance {
    int64_t lead_ns[SIDE_COUNT]; /* the time that is not idle, minus the time that is */
};

/* The part of a place that has one path to its function. */
struct branch {
    uint32_t node;
    uint32_t reason;
    uint32_t place;
    struct change change;
};

static const char *shared_name(const struct diff *diff, enum side side, uint32_t function)
{
    bool pooled;
    return module_matching_translate(diff->matching, side,
                                     view_function(diff->views[side], function), &pooled)
        .name;
}

static struct balance *find_balance(GHashTable *balances, const struct diff *diff, enum side side,
                                    struct wait_frames *frames, uint32_t id)
{
    const struct view *view = diff->views[side];
    const struct view_stack *stack = view_stack(view, id);
    uint32_t function = wait_frames_find(frames, id).function;
    uint32_t callee = 0;
    const struct path *path = view_path(view, stack->path);
    for (; path->parent; path = view_path(view, path->parent))
        if (!callee && view_path(view, path->parent)->function == function)
            callee = path->function;
    g_autoptr(GString) key = g_string_new(wait_reason_name(wait_reason_of(stack->flags)));
    const uint32_t parts[] = {path->function, function, callee ?: function};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *name = shared_name(diff, side, parts[i]);
        g_string_append_printf(key, " %zu %s", strlen(name), name);
    }
    struct balance *balance = g_hash_table_lookup(balances, key->str);
    if (!balance) {
        balance = g_new0(struct balance, 1);
        g_hash_table_insert(balances, g_strdup(key->str), balance);
    }
    return balance;
}

/* Returns the balance of each stack's place, or NULL for a stack of CPU time. */
static struct balance **weigh_side(GHashTable *balances, const struct diff *diff, enum side side)
{
    const struct view *view = diff->views[side];
    scoped(wait_frames) frames = wait_frames_new(view);
    struct balance **of_stack = g_new0(struct balance *, (size_t)view_stack_count(view) + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        if (!(stack->flags & SAMPLE_OFF_CPU))
            continue;
        of_stack[id] = find_balance(balances, diff, side, frames, id);
        of_stack[id]->lead_ns[side] +=
            stack->flags & SAMPLE_IDLE ? -stack->weight_ns : stack->weight_ns;
    }
    return of_stack;
}

void diff_waits_choose(const struct diff *diff, bool with_idle, bool *is_compared[SIDE_COUNT])
{
    g_autoptr(GHashTable) balances = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree struct balance **old = weigh_side(balances, diff, SIDE_OLD);
    g_autofree struct balance **new = weigh_side(balances, diff, SIDE_NEW);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct view *view = diff->views[side];
        is_compared[side] = g_new0(bool, (size_t)view_stack_count(view) + 1);
        for (uint32_t id = 1; id <= view_stack_count(view); id++) {
            const struct balance *balance = (side == SIDE_OLD ? old : new)[id];
            is_compared[side][id] =
                balance && (with_idle || !(view_stack(view, id)->flags & SAMPLE_IDLE) ||
                            balance->lead_ns[SIDE_OLD] > 0 || balance->lead_ns[SIDE_NEW] > 0);
        }
    }
}

static uint32_t find_or_add(struct intern_table *table, const void *entry, size_t key_bytes)
{
    uint32_t hash = intern_table_hash(table, entry, key_bytes);
    return intern_table_find(table, entry, key_bytes, hash, intern_table_starts_with)
               ?: intern_table_insert(table, entry, hash);
}

static void add_side(struct intern_table *places, struct intern_table *branches,
                     const struct diff *diff, enum side side, const bool *is_compared)
{
    const struct view *view = diff->views[side];
    scoped(wait_frames) frames = wait_frames_new(view);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        if (!is_compared[id])
            continue;
        const struct view_stack *stack = view_stack(view, id);
        struct diff_wait key = {
            .function = diff_function_id(diff, side, wait_frames_find(frames, id).function),
            .reason = wait_reason_of(stack->flags),
        };
        struct branch branch = {.reason = key.reason};
        for (uint32_t node = diff_stack_node(diff, side, id); node;
             node = diff_node(diff, node)->parent) {
            key.root = node;
            if (!branch.node && diff_node(diff, node)->function == key.function)
                branch.node = node;
        }
        branch.place = find_or_add(places, &key, PLACE_KEY_BYTES);
        struct estimate time =
            diff_estimate(diff, side, id, stack->weight_ns, stack->squared_weights);
        struct diff_wait *place = intern_table_entry(places, branch.place);
        estimate_add(&place->change.sides[side], time);
        place->waited_ns[side] += stack->weight_ns;
        place->summed_ns[side] += stack->flags & SAMPLE_SUMMED ? stack->weight_ns : 0;
        struct branch *part =
            intern_table_entry(branches, find_or_add(branches, &branch, BRANCH_KEY_BYTES));
        estimate_add(&part->change.sides[side], time);
    }
}

static void offer_branch(struct diff_wait *place, const struct branch *branch)
{
    int sign = change_ns(&place->change) < 0 ? -1 : 1;
    if (place->node && sign * change_ns(&branch->change) <= sign * change_ns(&place->node_change))
        return;
    place->node = branch->node;
    place->node_change = branch->change;
}

/* Unlike diff_is_notable(), this takes its least size from the totals: one stall in a day is under
 * a millisecond for each second. */
static bool is_notable(const struct diff *diff, const struct diff_wait *place)
{
    return !significance_row_is_noise(&diff->sampling, &place->change) &&
           ABS(change_ns(&place->change)) >
               change_longer_ns(&place->change) / 100 * DIFF_WAITS_JITTER_PERCENT &&
           MAX(place->waited_ns[SIDE_OLD], place->waited_ns[SIDE_NEW]) > NS_PER_MS;
}

static int rank_of(const struct diff_wait *place)
{
    return !place->is_notable ? 2 : change_ns(&place->change) < 0;
}

static int compare_places(const void *left_place, const void *right_place)
{
    const struct diff_wait *left = left_place;
    const struct diff_wait *right = right_place;
    return ORDER(rank_of(left), rank_of(right))
               ?: ORDER(ABS(change_ns(&right->change)), ABS(change_ns(&left->change)));
}

GArray *diff_waits_rank(const struct diff *diff, bool *const is_compared[SIDE_COUNT])
{
    struct intern_table places;
    struct intern_table branches;
    intern_table_init(&places, sizeof(struct diff_wait));
    intern_table_init(&branches, sizeof(struct branch));
    for (int side = 0; side < SIDE_COUNT; side++)
        add_side(&places, &branches, diff, side, is_compared[side]);
    for (uint32_t id = 1; id <= branches.count; id++) {
        const struct branch *branch = intern_table_entry(&branches, id);
        offer_branch(intern_table_entry(&places, branch->place), branch);
    }

    GArray *ranked = g_array_sized_new(FALSE, FALSE, sizeof(struct diff_wait), places.count);
    for (uint32_t id = 1; id <= places.count; id++) {
        struct diff_wait *place = intern_table_entry(&places, id);
        place->is_notable = is_notable(diff, place);
        g_array_append_vals(ranked, place, 1);
    }
    g_array_sort(ranked, compare_places);
    intern_table_clear(&places);
    intern_table_clear(&branches);
    return ranked;
}

GPtrArray *diff_waits_above(const struct diff *diff, double min_percent)
{
    GPtrArray *above = g_ptr_array_new();
    for (guint i = 0; i < diff->waits->len; i++) {
        struct diff_wait *place = &g_array_index(diff->waits, struct diff_wait, i);
        if ((double)ABS(change_ns(&place->change)) * 100 >=
            (double)change_longer_ns(&diff->waiting) * min_percent)
            g_ptr_array_add(above, place);
    }
    return above;
}
