#include "client/output/html/wait-columns.h"

#include "client/model/wait-frame.h"
#include "client/output/html/page.h"

/* The bits of the column "stack-wait", as in page/waits.js. */
enum {
    KIND_WAIT = 1,
    KIND_IDLE = 2,
    KIND_SUMMED = 4,
    KIND_REASON_SHIFT = 4,
};

struct sample wait_columns_sample(const struct view *view, const struct sample_cursor *cursor)
{
    return cursor->sample.flags & SAMPLE_SUMMED
               ? g_array_index(view->profile->batch->samples, struct sample, cursor->index)
               : cursor->sample;
}

static uint32_t kind_of(uint32_t flags)
{
    if (!(flags & SAMPLE_OFF_CPU))
        return 0;
    return KIND_WAIT | (flags & SAMPLE_IDLE ? KIND_IDLE : 0) |
           (flags & SAMPLE_SUMMED ? KIND_SUMMED : 0) | wait_reason_of(flags) << KIND_REASON_SHIFT;
}

/* Returns true if any of the stacks is of summed waits. */
static bool write_stacks(FILE *file, const struct view *view)
{
    struct column kinds = {0};
    bool has_sums = false;
    column_add(&kinds, 0);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        column_add(&kinds, kind_of(stack->flags));
        has_sums |= (stack->flags & SAMPLE_SUMMED) != 0;
    }
    column_write(&kinds, file, "stack-wait");
    return has_sums;
}

static void write_ranks(FILE *file, const struct view *view)
{
    struct column column = {0};
    if (view->summary.off_cpu_ns) {
        scoped(wait_frames) frames = wait_frames_new(view);
        const uint8_t *ranks = wait_frames_ranks(frames);
        for (uint32_t id = 0; id <= view_function_count(view); id++)
            column_add(&column, ranks[id]);
    }
    column_write(&column, file, "function-rank");
}

void wait_columns_write(FILE *file, const struct view *view)
{
    write_ranks(file, view);
    bool has_sums = write_stacks(file, view);
    bool has_counts = has_sums || view->summary.thinning.dropped;
    struct column spans = {0};
    struct column counts = {0};
    for (struct sample_cursor at = {0}; has_counts && view_next_sample(view, &at);) {
        struct sample sample = wait_columns_sample(view, &at);
        if (has_sums)
            column_add(&spans, sample.span_ms);
        column_add(&counts, sample.count);
    }
    column_write(&spans, file, "sample-span");
    column_write(&counts, file, "sample-count");
}
