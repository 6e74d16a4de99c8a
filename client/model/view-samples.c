#include "client/model/view-samples.h"

static const struct sample *raw_sample(const struct view *view, guint index)
{
    return &g_array_index(view->profile->batch->samples, struct sample, index);
}

static void move_to(const struct view *view, struct sample_cursor *cursor, guint index)
{
    uint32_t stack = view->stack_of_sample[index];
    cursor->sample = *raw_sample(view, index);
    cursor->stack = stack == VIEW_STACK_SUSPENDED ? 0 : stack;
    cursor->index = index;
    cursor->next = index + 1;
    if (!(cursor->sample.flags & SAMPLE_OFF_CPU))
        return;
    sample_clip(&cursor->sample, view->range.since_ns, view->range.until_ns);
    if (cursor->stack)
        cursor->sample.flags = (cursor->sample.flags & ~SAMPLE_REASON_BITS) |
                               (view_stack(view, cursor->stack)->flags & SAMPLE_REASON_BITS);
}

bool view_next_sample(const struct view *view, struct sample_cursor *cursor)
{
    for (guint index = cursor->next; index < view->profile->batch->samples->len; index++) {
        uint32_t stack = view->stack_of_sample[index];
        if (stack && (stack != VIEW_STACK_SUSPENDED || cursor->include_suspended)) {
            move_to(view, cursor, index);
            return true;
        }
    }
    return false;
}

struct sample_cursor view_sample_at(const struct view *view, guint index)
{
    struct sample_cursor cursor = {0};
    move_to(view, &cursor, index);
    return cursor;
}

void view_prefetch_sample(const struct view *view, guint index)
{
    __builtin_prefetch(raw_sample(view, index));
    __builtin_prefetch(&raw_sample(view, index)->flags);
    __builtin_prefetch(&view->stack_of_sample[index]);
}

void view_drop_samples(struct view *view)
{
    g_clear_pointer(&view->stack_of_sample, g_free);
}
