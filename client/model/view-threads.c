#include "client/model/view-threads.h"

#define STACK_KEY_BYTES offsetof(struct view_stack, path)

struct stack_key {
    uint32_t group;
    uint32_t stack;
    uint32_t flags;
};
G_STATIC_ASSERT(sizeof(struct stack_key) == STACK_KEY_BYTES);

/* Fills `index` with the keys of the view's stacks, so that a key's id is the id of its stack. */
static void index_stacks(const struct view *view, struct intern_table *index)
{
    intern_table_init(index, sizeof(struct stack_key));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        intern_table_insert(index, stack, intern_table_hash(index, stack, STACK_KEY_BYTES));
    }
}

GArray *view_thread_stacks(const struct view *view)
{
    scoped(stack_totals) totals = stack_totals_new(
        view->profile, view->sample_filter, (struct totals_options){.grouping = TOTALS_BY_THREAD});
    struct intern_table index;
    index_stacks(view, &index);
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct thread_stack));
    for (uint32_t id = 1; id <= totals->count; id++) {
        const struct stack_total *total = &totals->stacks[id];
        struct stack_key key = {view_thread_group(view, total->thread), total->stack, total->flags};
        uint32_t stack =
            intern_table_find(&index, &key, sizeof key, intern_table_hash(&index, &key, sizeof key),
                              intern_table_starts_with);
        struct thread_stack part = {total->thread, stack, total->samples, total->weight_ns};
        if (stack && total->verdict == VERDICT_SHOWN)
            g_array_append_val(parts, part);
    }
    intern_table_clear(&index);
    return parts;
}

struct thread_total *view_thread_totals(const struct view *view)
{
    size_t slots = (size_t)dictionary_count(view->profile->dictionary, ENTRY_THREAD) + 1;
    /* The sums made before patterns were applied are right if no pattern removed a stack. */
    if (!view->summary.hidden_samples && !view->summary.unfocused_samples)
        return g_memdup2(view->thread_totals, slots * sizeof *view->thread_totals);

    struct thread_total *threads = g_new0(struct thread_total, slots);
    g_autoptr(GArray) parts = view_thread_stacks(view);
    for (guint i = 0; i < parts->len; i++) {
        const struct thread_stack *part = &g_array_index(parts, struct thread_stack, i);
        thread_total_add(&threads[part->thread], view_stack(view, part->stack)->flags,
                         part->samples, part->weight_ns);
    }
    return threads;
}
