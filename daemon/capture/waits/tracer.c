#include "daemon/capture/waits/tracer.h"

#include "common/clock.h"
#include "daemon/capture/waits/wait-ring.h"

/* A woken thread that gets a CPU sooner than this has no separate wait for the CPU. */
#define RUNNABLE_MIN_NS NS_PER_MS

struct open_wait {
    uint32_t tid;
    uint32_t flags;
    int64_t since_ns;
    int64_t reported_ns;
    uint64_t stack_id;
};

struct tracer {
    struct trace_program *program;
    struct wait_ring *ring;
    struct wait_sink *sink;
    GHashTable *open; /* struct open_wait, as key and value */
};

static guint hash_wait(const void *pointer)
{
    const struct open_wait *wait = pointer;
    return wait->tid ^ g_int64_hash(&wait->since_ns);
}

/* The key includes `since_ns` because a thread can briefly have two open waits: its real one, and
 * one that BPF is about to cancel because its stack was read too late. */
static gboolean is_same_wait(const void *left, const void *right)
{
    const struct open_wait *a = left;
    const struct open_wait *b = right;
    return a->tid == b->tid && a->since_ns == b->since_ns;
}

/* A `count` other than 0 makes it a sum of so many waits. */
static void report(struct tracer *tracer, struct open_wait *wait, int64_t until_ns, uint32_t count)
{
    if (until_ns <= wait->reported_ns)
        return;
    struct captured_wait part = {
        .since_ns = wait->reported_ns,
        .weight_ns = until_ns - wait->reported_ns,
        .count = count,
        .flags = wait->flags | SAMPLE_TRACED | (count ? SAMPLE_SUMMED : 0),
    };
    wait_sink_send(tracer->sink, &(struct kernel_event){.kind = KERNEL_EVENT_WAIT,
                                                        .stack_id = wait->stack_id,
                                                        .wait = part});
    wait->reported_ns = until_ns;
}

/* A wait that is open already keeps its id, so that its unreported part gets the new stack. */
static void on_stack(void *context, const struct capture_record *record, struct kernel_event *stack)
{
    struct tracer *tracer = context;
    struct open_wait wait = {
        .tid = stack->tid,
        .flags = record->kind == WAIT_OPEN        ? wait_cause_flags(record->cause)
                 : record->kind == WAIT_UNSTARTED ? wait_flags(WAIT_CPU)
                                                  : wait_flags(WAIT_OTHER),
        .since_ns = (int64_t)record->tick_ns,
        .reported_ns = (int64_t)record->tick_ns,
    };
    const struct open_wait *earlier =
        record->kind == WAIT_OPEN ? g_hash_table_lookup(tracer->open, &wait) : NULL;
    stack->stack_id = wait.stack_id = earlier ? earlier->stack_id : wait_sink_new_id(tracer->sink);
    stack->is_stack_unread = record->kind == WAIT_UNREAD;
    wait_sink_send(tracer->sink, stack);
    if (record->kind != WAIT_OPEN) {
        report(tracer, &wait, stack->time_ns, record->kind == WAIT_UNREAD);
        wait_sink_release(tracer->sink, wait.stack_id);
    } else if (!earlier) {
        g_hash_table_add(tracer->open, g_memdup2(&wait, sizeof wait));
    }
}

/* The waits whose time this one carries were about as long, and are taken to be like it. */
static void on_end(void *context, const struct wait_end *end)
{
    struct tracer *tracer = context;
    struct open_wait key = {.tid = end->tid, .since_ns = (int64_t)end->since_ns};
    struct open_wait *wait = g_hash_table_lookup(tracer->open, &key);
    if (!wait)
        return;
    int64_t until_ns = (int64_t)end->until_ns;
    double length_ns = (double)MAX(until_ns - wait->since_ns, 1);
    double waits = 1 + (double)end->carried_ns / length_ns;
    uint32_t count = end->carried_ns ? (uint32_t)MIN(waits + 0.5, UINT32_MAX) : 0;
    wait->reported_ns -= (int64_t)end->carried_ns;
    if ((int64_t)end->runnable_ns >= RUNNABLE_MIN_NS && wait_reason_of(wait->flags) != WAIT_CPU) {
        report(tracer, wait, until_ns - (int64_t)(MIN((double)end->runnable_ns, length_ns) * waits),
               count);
        wait->flags = wait_flags(WAIT_CPU);
    }
    report(tracer, wait, until_ns, count);
    wait_sink_release(tracer->sink, wait->stack_id);
    g_hash_table_remove(tracer->open, wait);
}

static void on_runtime_data(void *tracer, const struct kernel_event *event)
{
    wait_sink_send(((struct tracer *)tracer)->sink, event);
}

struct tracer *tracer_new(struct blocking_pool *pool, int jit_probes_fd, struct wait_sink *sink,
                          GError **error)
{
    g_autofree struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->sink = sink;
    tracer->program = trace_program_load(pool, jit_probes_fd, error);
    if (!tracer->program)
        return NULL;
    tracer->ring =
        wait_ring_new(trace_program_ring_fd(tracer->program),
                      (struct wait_ring_reader){on_stack, on_end, on_runtime_data, tracer}, error);
    if (!tracer->ring) {
        trace_program_free(tracer->program);
        return NULL;
    }
    tracer->open = g_hash_table_new_full(hash_wait, is_same_wait, g_free, NULL);
    return g_steal_pointer(&tracer);
}

void tracer_free(struct tracer *tracer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracer->open);
    for (const struct open_wait *wait; g_hash_table_iter_next(&each, (void **)&wait, NULL);)
        wait_sink_release(tracer->sink, wait->stack_id);
    g_hash_table_unref(tracer->open);
    wait_ring_free(tracer->ring);
    trace_program_free(tracer->program);
    g_free(tracer);
}

struct trace_program *tracer_program(const struct tracer *tracer)
{
    return tracer->program;
}

void tracer_refresh(struct tracer *tracer)
{
    wait_ring_refresh(tracer->ring);
    wait_sink_lose(tracer->sink, PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD,
                   trace_program_take_lost(tracer->program));
}

void tracer_read(struct tracer *tracer, int64_t until_ns)
{
    wait_ring_read(tracer->ring, until_ns);
}

void tracer_cut(struct tracer *tracer, int64_t until_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracer->open);
    for (struct open_wait *wait; g_hash_table_iter_next(&each, (void **)&wait, NULL);)
        report(tracer, wait, until_ns, 0);
}
