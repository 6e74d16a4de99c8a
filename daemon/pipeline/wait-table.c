#include "daemon/pipeline/wait-table.h"

#include "common/compare.h"
#include "daemon/pipeline/open-batch.h"
#include "daemon/pipeline/stack-mover.h"

/* A new dictionary takes stacks over, the shallowest first, until it is this large. The others'
 * waits go on without a stack. */
#define MOVED_MAX_BYTES (6u << 20)
/* The size is checked after each group of stacks with this many frames. A larger overshoot could
 * fill the new segment at once. */
#define GROUP_FRAMES 4096

struct wait_stack {
    uint64_t id;
    int64_t pending_ns; /* the time of the raw sample that is being unwound, or 0 */
    int64_t exec_ns;    /* when the stack's program started */
    uint32_t thread;
    uint32_t stack;
    uint32_t depth; /* only while it is moved */
    bool is_whole;
    unsigned references; /* one until its release, and one for each wait */
};

struct held_wait {
    struct sample sample;
    struct wait_stack *stack; /* NULL if `sample` is complete */
};

struct wait_table {
    struct interner *interner;
    GHashTable *stacks; /* struct wait_stack, by its id */
    GArray *waits;      /* struct held_wait */
    guint split_count;  /* how many of `waits`, from the first on, have been split */
};

struct wait_table *wait_table_new(struct interner *interner)
{
    struct wait_table *table = g_new(struct wait_table, 1);
    *table = (struct wait_table){interner,
                                 g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                                 g_array_new(FALSE, FALSE, sizeof(struct held_wait)), 0};
    return table;
}

void wait_table_free(struct wait_table *table)
{
    g_hash_table_unref(table->stacks);
    g_array_unref(table->waits);
    g_free(table);
}

static uint32_t add_unknown_stack(const struct wait_table *table)
{
    struct dictionary *dictionary = interner_dictionary(table->interner);
    return dictionary_add_stack(dictionary, 0,
                                dictionary_add_pseudo_location(dictionary, MODULE_UNKNOWN));
}

void wait_table_expect_stack(struct wait_table *table, const struct raw_sample *raw)
{
    struct wait_stack *stack = g_hash_table_lookup(table->stacks, &raw->stack_id);
    if (!stack) {
        stack = g_new(struct wait_stack, 1);
        *stack = (struct wait_stack){.id = raw->stack_id, .references = 1};
        g_hash_table_insert(table->stacks, &stack->id, stack);
    }
    stack->pending_ns = raw->time_ns;
    stack->exec_ns = raw->exec_ns;
    stack->thread = interner_thread(table->interner, raw);
}

void wait_table_set_stack(struct wait_table *table, const struct raw_sample *raw, uint32_t id,
                          bool is_whole)
{
    struct wait_stack *stack = g_hash_table_lookup(table->stacks, &raw->stack_id);
    if (!stack || stack->pending_ns != raw->time_ns)
        return;
    stack->pending_ns = 0;
    /* The process's label may have been read since. */
    stack->thread = interner_thread(table->interner, raw);
    stack->stack = id ?: add_unknown_stack(table);
    stack->is_whole = is_whole;
}

static void unref(struct wait_table *table, struct wait_stack *stack)
{
    if (stack && !--stack->references)
        g_hash_table_remove(table->stacks, &stack->id);
}

void wait_table_release(struct wait_table *table, uint64_t stack_id)
{
    unref(table, g_hash_table_lookup(table->stacks, &stack_id));
}

/* Both ends are rounded, so that the parts of a long wait still touch. A sweep cannot tell when a
 * thread called exec. The waiting before `exec_ns` was another program's, perhaps of another user,
 * so it is cut off here. */
static void hold(struct wait_table *table, const struct captured_wait *wait, int64_t exec_ns,
                 struct held_wait held)
{
    held.sample.time_ns = round_to_us(wait->since_ns);
    held.sample.weight_ns = round_to_us(wait->since_ns + wait->weight_ns) - held.sample.time_ns;
    held.sample.span_ms = CLAMP(wait->span_ns / NS_PER_MS, 0, UINT32_MAX);
    held.sample.count = wait->count;
    held.sample.flags |= wait->flags;
    if (held.sample.weight_ns <= 0)
        return;
    if (!(wait->flags & SAMPLE_TRACED) && !wait_clip(&held.sample, round_to_us(exec_ns), INT64_MAX))
        return;
    if (held.stack)
        held.stack->references++;
    g_array_append_val(table->waits, held);
}

void wait_table_add(struct wait_table *table, uint64_t stack_id, const struct captured_wait *wait)
{
    struct wait_stack *stack = g_hash_table_lookup(table->stacks, &stack_id);
    if (stack)
        hold(table, wait, stack->exec_ns, (struct held_wait){.stack = stack});
}

void wait_table_add_without_stack(struct wait_table *table, const struct raw_sample *raw,
                                  const struct captured_wait *wait)
{
    struct sample sample = {.thread = interner_thread(table->interner, raw),
                            .stack = add_unknown_stack(table),
                            .flags = SAMPLE_INCOMPLETE};
    hold(table, wait, raw->exec_ns, (struct held_wait){sample, NULL});
}

static struct sample sample_of(const struct held_wait *wait)
{
    struct sample sample = wait->sample;
    sample.thread = wait->stack ? wait->stack->thread : sample.thread;
    return sample;
}

void wait_table_split(struct wait_table *table, suspension_test *test, void *context)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct sample));
    for (guint i = table->split_count, end = table->waits->len; i < end; i++) {
        struct held_wait wait = g_array_index(table->waits, struct held_wait, i);
        wait_split(sample_of(&wait), g_array_set_size(parts, 0), test, context);
        if (parts->len)
            g_array_index(table->waits, struct held_wait, i).sample =
                g_array_index(parts, struct sample, 0);
        for (guint part = 1; part < parts->len; part++) {
            wait.sample = g_array_index(parts, struct sample, part);
            if (wait.stack)
                wait.stack->references++;
            g_array_append_val(table->waits, wait);
        }
    }
    table->split_count = table->waits->len;
}

void wait_table_take(struct wait_table *table, GArray *samples)
{
    guint kept = 0;
    for (guint i = 0; i < table->waits->len; i++) {
        struct held_wait wait = g_array_index(table->waits, struct held_wait, i);
        if (wait.stack && wait.stack->pending_ns) {
            g_array_index(table->waits, struct held_wait, kept++) = wait;
            continue;
        }
        struct sample sample = sample_of(&wait);
        if (wait.stack) {
            sample.stack = wait.stack->stack;
            sample.flags |= wait.stack->is_whole ? 0 : SAMPLE_INCOMPLETE;
        }
        g_array_append_val(samples, sample);
        unref(table, wait.stack);
    }
    g_array_set_size(table->waits, table->split_count = kept);
}

void wait_table_list(const struct wait_table *table, GArray *samples)
{
    for (guint i = 0; i < table->waits->len; i++) {
        struct sample sample = sample_of(&g_array_index(table->waits, struct held_wait, i));
        g_array_append_val(samples, sample);
    }
}

static int compare_depths(const void *left, const void *right)
{
    return ORDER((*(struct wait_stack *const *)left)->depth,
                 (*(struct wait_stack *const *)right)->depth);
}

static GPtrArray *list_by_depth(const struct wait_table *table, const struct dictionary *dictionary)
{
    GPtrArray *all = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->stacks);
    for (struct wait_stack *stack; g_hash_table_iter_next(&each, NULL, (void **)&stack);) {
        stack->depth = 0;
        for (uint32_t id = stack->stack; id; id = dictionary_stack(dictionary, id)->parent)
            stack->depth++;
        g_ptr_array_add(all, stack);
    }
    g_ptr_array_sort(all, compare_depths);
    return all;
}

static void move_group(struct wait_table *table, struct stack_mover *mover,
                       struct wait_stack **stacks, guint count)
{
    bool has_room = dictionary_bytes(interner_dictionary(table->interner)) < MOVED_MAX_BYTES;
    scoped(batch) batch = batch_new();
    for (guint i = 0; i < count; i++) {
        struct sample sample = {.thread = stacks[i]->thread,
                                .stack = has_room ? stacks[i]->stack : 0};
        g_array_append_val(batch->samples, sample);
    }
    stack_mover_move(mover, batch);
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *moved = &g_array_index(batch->samples, struct sample, i);
        stacks[i]->thread = moved->thread;
        stacks[i]->stack = has_room ? moved->stack : add_unknown_stack(table);
        stacks[i]->is_whole &= has_room;
    }
}

void wait_table_move_stacks(struct wait_table *table, const struct dictionary *old)
{
    g_autoptr(GPtrArray) all = list_by_depth(table, old);
    struct wait_stack **stacks = (void *)all->pdata;
    scoped(stack_mover) mover = stack_mover_new(old, interner_dictionary(table->interner));
    for (guint first = 0, end = 0; first < all->len; first = end) {
        for (size_t frames = 0; end < all->len && frames < GROUP_FRAMES; end++)
            frames += stacks[end]->depth + 1;
        move_group(table, mover, stacks + first, end - first);
    }
}
