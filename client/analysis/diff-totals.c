#include "client/analysis/diff-totals.h"

#include <math.h>

#include "client/model/view-labels.h"

/* Returns the root of the stack's group, or 0 if the tree has no such root. */
static uint32_t group_root(const struct diff *diff, enum side side, uint32_t stack)
{
    uint32_t root = diff_node_root(diff, diff_stack_node(diff, side, stack));
    return root && diff_function(diff, diff_node(diff, root)->function)->function.kind ==
                       FUNCTION_PROCESS
               ? root
               : 0;
}

/* Replaces the variance of each root's stacks of CPU time with that of its processes' totals. */
static void allow_for_thinning(const struct diff *diff, enum side side, struct change *totals)
{
    const struct view *view = diff->views[side];
    scoped(view_labels) labels = view_labels_new(view, LABELS_WITH_STACKS);
    for (guint i = 0; i < labels->totals->len; i++) {
        const struct label_total *total = &g_array_index(labels->totals, struct label_total, i);
        totals[group_root(diff, side, total->stack)].sides[side].variance +=
            diff_scale(diff, side, 0, total->squared_weights).variance;
    }
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        if (stack->flags & SAMPLE_OFF_CPU)
            continue;
        struct change *root = &totals[group_root(diff, side, id)];
        double own = diff_scale(diff, side, 0, stack->squared_weights).variance;
        root->sides[side].variance = fmax(root->sides[side].variance - own, 0);
        root->is_total = true;
    }
}

struct change *diff_totals_new(const struct diff *diff)
{
    struct change *totals = g_new0(struct change, (size_t)diff_node_count(diff) + 1);
    for (uint32_t id = diff_node_count(diff); id > 0; id--) {
        change_add(&totals[id], diff_node_self(diff, id));
        change_add(&totals[diff_node(diff, id)->parent], &totals[id]);
    }
    for (int side = 0; side < SIDE_COUNT; side++)
        if (diff->views[side]->summary.thinning.dropped && diff_roots_are_exact(diff))
            allow_for_thinning(diff, side, totals);
    totals[0] = diff->whole;
    return totals;
}
