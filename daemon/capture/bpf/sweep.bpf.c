/*
 * Finds waits for history, without a hook on the scheduler. About once a second, one iterator
 * reports the scheduler's counters of every thread, and another copies the stacks of the threads
 * that the daemon has picked. In between, a timer looks at the waits that the daemon watches.
 * None of them can sleep.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define READS_RESIDENT_PAGES
#include "daemon/capture/bpf/sweep.h"
#include "daemon/capture/bpf/wait-cause.h"
#include "daemon/capture/bpf/wait-stack.h"

#define CLOCK_MONOTONIC 1
/* Python's walk may take as long as at this period of sampling. It delays no program here. */
#define STACK_PERIOD_NS 10000000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Written by the daemon. */
__u64 known_address; /* of a word in the daemon's memory, for find_direct_map() */
__u64 known_word;
__u64 clock_offset_ns; /* from the scheduler's clock to boot time; 0 has it measured again */
/* By thread id. A bit is cleared when its thread has been tried. */
__u8 picked[SWEEP_PICK_BITS / 8];
__u32 watch_count;
__u32 is_sweeping; /* set after the states have been read; cleared with the new watches */
struct thread_watch watches[SWEEP_WATCHES_MAX];
/* Read by the daemon. */
__u32 is_steal_excluded; /* from a thread's CPU time */
__u32 was_ring_full;

__u32 level; /* the daemon's own_level() */

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

struct watch_timer {
    struct bpf_timer timer;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct watch_timer);
} watch_timers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SWEEP_RING_BYTES);
} sweep_ring SEC(".maps");

static __always_inline long send_bytes(void *context, void *bytes, __u64 size)
{
    return bpf_ringbuf_output(&sweep_ring, bytes, size, BPF_RB_NO_WAKEUP);
}

/* The daemon has just asked for its CPU time, which brings its run queue's clock up to date. */
static __always_inline void measure_clock(void)
{
    struct task_struct *own = bpf_get_current_task_btf();
    struct rq *queue = run_queue_of(own);
    __u64 scheduler_ns = queue ? BPF_CORE_READ(queue, clock)
                               : own->sched_info.last_arrival + own->se.sum_exec_runtime -
                                     own->se.prev_sum_exec_runtime;
    clock_offset_ns = (bpf_ktime_get_boot_ns() - scheduler_ns) | 1;
    if (bpf_core_field_exists(queue->prev_steal_time_rq))
        is_steal_excluded = BPF_CORE_READ(queue, prev_steal_time_rq) != 0;
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
    return own_namespace ? id_at(BPF_CORE_READ(task, thread_pid), level) : task->pid;
}

/* The kernel counts a switch before it clears `on_cpu`, so they are read in the opposite order. */
static __always_inline int has_run_since(struct task_struct *task, const struct thread_state *state)
{
    asm volatile("" ::: "memory");
    return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) || (__u32)task->nvcsw != state->sleeps ||
           (__u32)task->nivcsw != state->preemptions;
}

static __noinline void read_state(struct task_struct *task, struct thread_state *state)
{
    __builtin_memset(state, 0, sizeof *state);
    state->sleeps = task->nvcsw;
    state->preemptions = task->nivcsw;
    asm volatile("" ::: "memory");
    __u64 queued_ns = task->sched_info.last_queued;
    state->queued_ns = queued_ns ? queued_ns + clock_offset_ns : 0;
    state->arrival.time_ns = task->sched_info.last_arrival + clock_offset_ns;
    state->arrival.delay_ns = task->sched_info.run_delay;
    state->arrival.count = task->sched_info.pcount;
    state->run_ns = task->se.sum_exec_runtime;
    state->slice_ns = state->run_ns - task->se.prev_sum_exec_runtime;
    state->start_ns = task->start_boottime;
    state->task_address = (__u64)task;
    state->pid = process_id(task, level);
    state->tid = thread_id(task);
    struct pid *ids = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(ids, level);
    for (__u32 i = 0; i < CAPTURE_NESTED_MAX && level + 1 + i <= deepest; i++)
        state->nested_tids[i] = id_at(ids, level + 1 + i);
    state->uid = task->real_cred->euid.val;
    state->process_threads = task->signal->nr_threads;
    state->exec_id = task->self_exec_id;
    state->is_kernel_thread = (task->flags & PF_KTHREAD) != 0;
    state->place = find_wait_cause(task, 0, &state->cause);
    state->activity = has_run_since(task, state)        ? THREAD_RUNNING
                      : state->cause.reason == WAIT_CPU ? THREAD_RUNNABLE
                                                        : THREAD_BLOCKED;
    state->seen_ns = bpf_ktime_get_boot_ns();
}

/* A task may have been freed. Its count has then risen for its last run, unless a new thread has
 * taken its memory, and that one's count is often the same. */
static long look_at_watch(__u32 index, __u32 *is_any_open)
{
    struct thread_watch *watch = &watches[index % SWEEP_WATCHES_MAX];
    if (watch->changed_ns)
        return 0;
    struct task_struct *task = (void *)watch->task_address;
    if (BPF_CORE_READ(task, start_boottime) != watch->start_ns) {
        watch->changed_ns = bpf_ktime_get_boot_ns();
        return 0;
    }
    __u32 count = BPF_CORE_READ(task, sched_info.pcount);
    if (count == watch->arrival.count) {
        watch->unchanged_ns = bpf_ktime_get_boot_ns();
        *is_any_open = 1;
        return 0;
    }
    watch->arrival.time_ns = BPF_CORE_READ(task, sched_info.last_arrival) + clock_offset_ns;
    watch->arrival.delay_ns = BPF_CORE_READ(task, sched_info.run_delay);
    watch->arrival.count = count;
    watch->changed_ns = bpf_ktime_get_boot_ns();
    return 0;
}

static int look_at_watches(void *map, __u32 *key, struct watch_timer *value)
{
    __u32 is_needed = is_sweeping;
    if (!is_needed)
        bpf_loop(watch_count, look_at_watch, &is_needed, 0);
    if (is_needed)
        bpf_timer_start(&value->timer, SWEEP_WATCH_INTERVAL_NS, 0);
    return 0;
}

/* The timer goes on until the daemon has set the watches, however long that takes, and then until
 * all of them have changed. */
static __always_inline void restart_watch_timer(void)
{
    is_sweeping = 1;
    struct watch_timer *value = bpf_map_lookup_elem(&watch_timers, &(__u32){0});
    if (!value)
        return;
    bpf_timer_init(&value->timer, &watch_timers, CLOCK_MONOTONIC);
    bpf_timer_set_callback(&value->timer, look_at_watches);
    bpf_timer_start(&value->timer, SWEEP_WATCH_INTERVAL_NS, 0);
}

/* The daemon runs it once, through BPF_PROG_TEST_RUN. */
SEC("raw_tp")
int prepare(void *context)
{
    level = own_level(bpf_get_current_task_btf());
    find_direct_map(known_address, known_word);
    return 0;
}

/* An iterator visits the tasks of its reader's PID namespace, in the order of their ids. */
SEC("iter/task")
int read_states(struct iterator_context *context)
{
    struct task_struct *task = context->task;
    if (!task) {
        restart_watch_timer();
        return 0;
    }
    if (!clock_offset_ns)
        measure_clock();
    if (task->exit_state)
        return 0;
    struct thread_state state;
    read_state(task, &state);
    bpf_seq_write(context->meta->seq, &state, sizeof state);
    return 0;
}

struct thread_state picked_state;

/* Sends each picked thread's stack to the ring, and reports its state at that moment. */
SEC("iter/task")
int read_stacks(struct iterator_context *context)
{
    struct task_struct *task = context->task;
    if (!task || was_ring_full)
        return 0;
    __u32 index = thread_id(task) % SWEEP_PICK_BITS;
    __u8 bit = 1 << index % 8;
    struct scratch *scratch =
        picked[index / 8] & bit ? bpf_map_lookup_elem(&scratches, &(__u32){0}) : 0;
    if (!scratch)
        return 0;

    read_state(task, &picked_state);
    if (picked_state.activity != THREAD_RUNNING && !task->exit_state) {
        reset_scratch(scratch, level, STACK_PERIOD_NS);
        scratch->record.tick_ns = picked_state.seen_ns;
        describe_task(task, level, &scratch->record.task);
        choose_remote(task, picked_state.sleeps + picked_state.preemptions);
        long bytes = copy_sleeping_stack(task, scratch);
        if (!has_run_since(task, &picked_state) && send_open(scratch, bytes))
            bpf_seq_write(context->meta->seq, &picked_state, sizeof picked_state);
        was_ring_full = scratch->ring_is_full;
    }
    if (!was_ring_full)
        picked[index / 8] &= ~bit;
    return 0;
}
