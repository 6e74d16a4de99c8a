/*
 * Times the waits of the processes that the daemon has chosen. It is loaded only while a client
 * asks for waits.
 *
 * Every wait is timed, but a rate limit decides which context switches copy a stack. A task
 * iterator then reads the stacks of waits that are still open and have none. If a wait ends without
 * a stack, its time is "carried": it is added to the thread's later waits that have a stack and a
 * similar length.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "daemon/capture/bpf/wait-cause.h"
#include "daemon/capture/bpf/wait-stack.h"

/* The rate limit on stack copies: 500 a second for a thread, and 5,000 a second for a CPU. Each
 * copy adds its cost to the thread's and the CPU's `booked_until_ns`. A large stack, or a deep one
 * of Python's, costs as much as one more copy for each STACK_COST_BYTES. */
#define THREAD_STACK_COST_NS 2000000
#define CPU_STACK_COST_NS 200000
#define STACK_COST_BYTES 16384
/* Every stack is copied while `booked_until_ns` is at most BURST_NS in the future. Each HALVING_NS
 * beyond that halves the probability of a copy. */
#define BURST_NS (1 << 27)
#define HALVING_NS (1 << 24)

/* Time is carried only between waits in the same class of length. Each class's upper limit is four
 * times the previous one's. A wait beyond the last class (67 ms) is never carried. */
#define LENGTH_CLASSES 6
#define SHORTEST_CLASS_NS 65536ull
/* A wait that is shorter than this gets no carried time if the iterator read its stack. The
 * iterator runs too seldom to sample such waits in proportion to their length. */
#define ITERATOR_UNBIASED_NS (SHORTEST_CLASS_NS << 4)

/* Flags in the low bits of struct thread's `wait`. */
#define HAS_STACK 1ull
#define IS_UNSTARTED 2ull
#define SINCE_NS(wait) ((wait) & ~(HAS_STACK | IS_UNSTARTED))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

extern const void __sched_text_start __ksym __weak;
extern const void __sched_text_end __ksym __weak;

/* The iterator's index in the map `writers`, after those of the CPUs. Set before loading. */
const volatile __u32 iterator_writer = 0;
/* Written by the daemon. */
__u64 chosen_ns;
__u32 is_flushing; /* the iterator must also send the carried time */
/* Read by the daemon. */
__u32 has_wait_without_stack;
__u64 waits_lost;

struct thread {
    __u64 wait;       /* when the thread left the CPU, or 0; the iterator also writes it */
    __u64 copying_ns; /* how long the switch took to copy this wait's stack, or 0 */
    __u64 delay_ns;   /* run_delay_ns() when the wait began */
    __u64 booked_until_ns;
    __u64 carried_ns[LENGTH_CLASSES];
    __u32 tid;
    __u32 lacks_jit_probe; /* when this wait's stack was read */
};

/* The state for sending records to the ring. Each CPU has its own, and so does the iterator. */
struct writer {
    __u64 booked_until_ns;
    struct scratch scratch;
};

/* The chosen processes, by PID. The value says whether the process's children are chosen too. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CAPTURE_RATES_MAX);
    __type(key, __u32);
    __type(value, __u32);
} chosen SEC(".maps");

/* Keyed by the task's address. Task storage is not used because it allocates, which is unsafe under
 * the scheduler's lock. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, WAIT_THREADS_MAX);
    __type(key, __u64);
    __type(value, struct thread);
} threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct writer);
} writers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, WAIT_RING_BYTES);
} wait_ring SEC(".maps");

/* A quarter of the ring is reserved for WAIT_END records, so that no wait is left open. */
static __always_inline long send_bytes(void *context, void *bytes, __u64 size)
{
    __u64 used = bpf_ringbuf_query(&wait_ring, BPF_RB_AVAIL_DATA);
    if (used > WAIT_RING_BYTES / 4 * 3)
        return -1;
    return bpf_ringbuf_output(&wait_ring, bytes, size,
                              used > WAIT_RING_BYTES / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void send_end(__u32 tid, __u64 since_ns, __u64 until_ns, __u64 carried_ns,
                                     __u64 runnable_ns)
{
    struct wait_end end = {WAIT_END, tid, since_ns, until_ns, carried_ns, runnable_ns};
    if (bpf_ringbuf_output(&wait_ring, &end, sizeof end, BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&waits_lost, 1);
}

/* Returns own_level() if the task's process is chosen, and otherwise -1. */
static __always_inline int chosen_level(struct task_struct *task)
{
    int level = task->pid && !(task->flags & PF_EXITING) ? own_level(task) : -1;
    if (level < 0)
        return -1;
    __u32 pid = process_id(task, level);
    return bpf_map_lookup_elem(&chosen, &pid) ? level : -1;
}

/* Returns how long the task has been runnable in all, with the time that it is still queued for.
 * It is only right during a switch on the task's CPU, or while the task is not queued. */
static __noinline __u64 run_delay_ns(struct task_struct *task)
{
    if (!bpf_core_field_exists(task->sched_info.run_delay))
        return 0;
    struct rq *queue = run_queue_of(task);
    __u64 queued_ns = task->sched_info.last_queued;
    __u64 now_ns = queued_ns && queue ? BPF_CORE_READ(queue, clock) : 0;
    return task->sched_info.run_delay + (now_ns > queued_ns ? now_ns - queued_ns : 0);
}

static __always_inline struct thread *find_thread(struct task_struct *task)
{
    __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&threads, &key);
}

/* Not inlined, so that its local does not add to the stack of the deepest chain of calls. */
static __noinline struct thread *add_thread(struct task_struct *task, __u64 wait)
{
    __u64 key = (__u64)task;
    struct thread thread;
    __builtin_memset(&thread, 0, sizeof thread);
    thread.wait = wait;
    bpf_map_update_elem(&threads, &key, &thread, BPF_NOEXIST);
    struct thread *added = find_thread(task);
    if (!added)
        __sync_fetch_and_add(&waits_lost, 1);
    return added;
}

static __always_inline void forget_thread(struct task_struct *task)
{
    __u64 key = (__u64)task;
    bpf_map_delete_elem(&threads, &key);
}

static __always_inline struct writer *find_writer(__u32 index)
{
    struct writer *writer = bpf_map_lookup_elem(&writers, &index);
    if (writer)
        writer->scratch.record.writer = index;
    return writer;
}

/* Not inlined, so that the verifier checks it only once. Returns false for a task outside the
 * daemon's PID namespace. */
static __noinline int begin_record(struct scratch *scratch, struct task_struct *task,
                                   __u64 since_ns, __u64 until_ns)
{
    struct capture_record *record = &scratch->record;
    int level = own_level(task);
    reset_scratch(scratch, level, THREAD_STACK_COST_NS);
    record->tick_ns = since_ns;
    record->weight_ns = until_ns > since_ns ? until_ns - since_ns : 0;
    if (level >= 0)
        describe_task(task, level, &record->task);
    return level >= 0;
}

static __always_inline void send_stackless(struct scratch *scratch, struct task_struct *task,
                                           __u32 kind, __u64 since_ns, __u64 until_ns)
{
    if (!begin_record(scratch, task, since_ns, until_ns))
        return;
    send_record(0, scratch, kind);
    if (scratch->ring_is_full)
        __sync_fetch_and_add(&waits_lost, 1);
}

static __always_inline void send_carried(struct scratch *scratch, struct task_struct *task,
                                         struct thread *thread)
{
    __u64 total_ns = 0;
#pragma unroll
    for (int i = 0; i < LENGTH_CLASSES; i++)
        total_ns += __sync_lock_test_and_set(&thread->carried_ns[i], 0);
    __u64 now_ns = bpf_ktime_get_boot_ns();
    if (total_ns)
        send_stackless(scratch, task, WAIT_UNREAD, now_ns - total_ns, now_ns);
}

/* Decides at random whether to copy a stack. The probability changes slowly, so that it favours no
 * particular wait in a program's loop. */
static __always_inline int rate_limit_allows(__u64 booked_until_ns, __u64 now_ns)
{
    if (booked_until_ns <= now_ns + BURST_NS)
        return 1;
    __u64 halvings = (booked_until_ns - now_ns - BURST_NS) / HALVING_NS;
    return halvings < 32 && !(bpf_get_prandom_u32() & ((1ull << halvings) - 1));
}

static __always_inline void rate_limit_book(__u64 *booked_until_ns, __u64 now_ns, __u64 cost_ns)
{
    *booked_until_ns = (*booked_until_ns > now_ns ? *booked_until_ns : now_ns) + cost_ns;
}

/* Zeroes the frames of this program and of the tracepoint, which come before the scheduler's. */
static __always_inline void blank_tracing_frames(__u64 *frames)
{
    __u64 start = (__u64)&__sched_text_start;
    __u64 size = (__u64)&__sched_text_end - start;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        if (!size || frames[i] - start < size)
            return;
        frames[i] = 0;
    }
}

static __always_inline void leave_cpu(void *context, struct writer *writer,
                                      struct task_struct *task, __u64 now_ns, int is_preempted)
{
    struct thread *thread = find_thread(task);
    /* The iterator may have opened a wait just as the thread woke. This cancels such a wait. */
    if (thread && thread->wait & HAS_STACK)
        send_end(thread->tid, SINCE_NS(thread->wait), SINCE_NS(thread->wait), 0, 0);
    if (chosen_level(task) < 0) {
        if (thread)
            forget_thread(task);
        return;
    }
    if (!thread && !(thread = add_thread(task, 0)))
        return;

    struct scratch *scratch = &writer->scratch;
    __u64 booked_until_ns = thread->booked_until_ns > writer->booked_until_ns
                                ? thread->booked_until_ns
                                : writer->booked_until_ns;
    if (rate_limit_allows(booked_until_ns, now_ns) && begin_record(scratch, task, now_ns, now_ns)) {
        __u64 stacks = 1 + copy_user_stack(0, task, scratch, 0) / STACK_COST_BYTES;
        rate_limit_book(&thread->booked_until_ns, now_ns, stacks * THREAD_STACK_COST_NS);
        rate_limit_book(&writer->booked_until_ns, now_ns, stacks * CPU_STACK_COST_NS);
        __u64 *frames = end_user_stack(scratch);
        long bytes = bpf_get_stack(context, frames, WAIT_KERNEL_FRAMES_MAX * sizeof *frames, 0);
        blank_tracing_frames(frames);
        find_wait_cause(task, is_preempted, &scratch->record.cause);
        if (send_open(scratch, bytes)) {
            thread->tid = scratch->record.task.tid;
            thread->lacks_jit_probe = scratch->record.runtime_kind == RUNTIME_NONE;
            thread->delay_ns = run_delay_ns(task);
            thread->copying_ns = (bpf_ktime_get_boot_ns() - now_ns) | 1;
            thread->wait = now_ns | HAS_STACK;
            return;
        }
    }
    thread->copying_ns = 0;
    thread->wait = now_ns;
    if (!has_wait_without_stack)
        has_wait_without_stack = 1;
}

/* Returns the carried time of the wait's length class, or NULL if the wait is too long to be
 * attributed to another wait's stack. */
static __always_inline __u64 *find_carry(struct thread *thread, __u64 length_ns, __u64 *longest_ns)
{
#pragma unroll
    for (int i = 0; i < LENGTH_CLASSES; i++) {
        *longest_ns = SHORTEST_CLASS_NS << 2 * i;
        if (length_ns < *longest_ns)
            return &thread->carried_ns[i];
    }
    return 0;
}

/* Returns the carried time to add to this wait. On average, that must be proportional to the wait's
 * length. The iterator finds long waits more often, so a wait that it read takes all the time of
 * its class. A context switch copies stacks regardless of length, so such a wait takes a share in
 * proportion to its length. */
static __always_inline __u64 take_carried(struct thread *thread, __u64 length_ns)
{
    __u64 longest_ns = 0;
    if (!thread->copying_ns && length_ns < ITERATOR_UNBIASED_NS)
        return 0;
    /* If the wait is mostly the time that copying its stack took, it belongs in the shortest
     * class. */
    if (length_ns >= SHORTEST_CLASS_NS && length_ns < thread->copying_ns + SHORTEST_CLASS_NS / 4)
        length_ns = SHORTEST_CLASS_NS - 1;
    __u64 *carry = find_carry(thread, length_ns, &longest_ns);
    if (!carry)
        return 0;
    __u64 all_ns = __sync_lock_test_and_set(carry, 0);
    __u64 share_ns = thread->copying_ns ? all_ns * (length_ns * 1024 / longest_ns) / 1024 : all_ns;
    __sync_fetch_and_add(carry, all_ns - share_ns);
    return share_ns;
}

static __always_inline void enter_cpu(struct writer *writer, struct task_struct *task, __u64 now_ns)
{
    struct thread *thread = find_thread(task);
    if (!thread && (chosen_level(task) < 0 || !(thread = add_thread(task, SINCE_NS(chosen_ns)))))
        return;
    __u64 wait = __sync_lock_test_and_set(&thread->wait, 0);
    __u64 since_ns = SINCE_NS(wait);
    if (!wait)
        return;
    if (now_ns < since_ns) /* the process was chosen during this very switch */
        now_ns = since_ns;

    __u64 longest_ns = 0;
    __u64 *carry = find_carry(thread, now_ns - since_ns, &longest_ns);
    if (wait & HAS_STACK)
        send_end(thread->tid, since_ns, now_ns, take_carried(thread, now_ns - since_ns),
                 run_delay_ns(task) - thread->delay_ns);
    else if (carry && !(wait & IS_UNSTARTED) && since_ns > chosen_ns)
        __sync_fetch_and_add(carry, now_ns - since_ns);
    else
        send_stackless(&writer->scratch, task, wait & IS_UNSTARTED ? WAIT_UNSTARTED : WAIT_UNREAD,
                       since_ns, now_ns);
}

/* Uses one timestamp for the thread that leaves the CPU and the thread that enters it. Otherwise
 * the switch itself would count both as waiting and as CPU time. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct writer *writer = find_writer(bpf_get_smp_processor_id());
    if (!writer)
        return 0;
    __u64 now_ns = SINCE_NS(bpf_ktime_get_boot_ns());
    enter_cpu(writer, (void *)arguments[2], now_ns);
    leave_cpu(arguments, writer, (void *)arguments[1], now_ns, (__u8)arguments[0]);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_task_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0];
    struct task_struct *child = (void *)arguments[1];
    int level = own_level(child);
    if (level < 0)
        return 0;

    if (child->pid == child->tgid) {
        __u32 parent_pid = own_level(parent) < 0 ? 0 : process_id(parent, level);
        __u32 pid = process_id(child, level);
        const __u32 *inherited = bpf_map_lookup_elem(&chosen, &parent_pid);
        if (inherited && *inherited)
            bpf_map_update_elem(&chosen, &pid, inherited, BPF_ANY);
        else
            bpf_map_delete_elem(&chosen, &pid);
    }
    forget_thread(child);
    if (chosen_level(child) >= 0)
        add_thread(child, SINCE_NS(bpf_ktime_get_boot_ns()) | IS_UNSTARTED);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct thread *thread = find_thread(task);
    if (!thread)
        return 0;
    /* Sends the thread's remaining carried time. The record is not built in the CPU's struct
     * writer, because on_switch() could preempt this program and overwrite it. */
    struct capture_record record = {.kind = WAIT_UNREAD};
#pragma unroll
    for (int i = 0; i < LENGTH_CLASSES; i++)
        record.weight_ns += __sync_lock_test_and_set(&thread->carried_ns[i], 0);
    forget_thread(task);
    int level = own_level(task);
    if (!record.weight_ns || level < 0)
        return 0;
    record.tick_ns = bpf_ktime_get_boot_ns() - record.weight_ns;
    describe_task(task, level, &record.task);
    if (send_bytes(0, &record, sizeof record))
        __sync_fetch_and_add(&waits_lost, 1);
    return 0;
}

/* Copies the stack of a waiting thread, and discards the copy if the thread wakes meanwhile.
 * Returns false if the next pass must try again. */
static __always_inline int read_open_wait(struct scratch *scratch, struct task_struct *task,
                                          struct thread *thread, __u64 wait)
{
    __u64 now_ns = bpf_ktime_get_boot_ns();
    __u64 since_ns = SINCE_NS(wait);
    if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ||
        !begin_record(scratch, task, since_ns, now_ns))
        return 0;
    long bytes = copy_sleeping_stack(task, scratch);
    find_wait_cause(task, 0, &scratch->record.cause);
    thread->delay_ns = run_delay_ns(task);
    if (*(volatile __u64 *)&thread->wait != wait)
        return 1;
    if (!send_open(scratch, bytes)) {
        if (is_flushing && !(wait & HAS_STACK))
            __sync_fetch_and_add(&waits_lost, 1);
        return 0;
    }
    thread->tid = scratch->record.task.tid;
    thread->lacks_jit_probe = scratch->record.runtime_kind == RUNTIME_NONE && !(wait & HAS_STACK);
    if (__sync_val_compare_and_swap(&thread->wait, wait, wait | HAS_STACK) != wait)
        send_end(scratch->record.task.tid, since_ns, since_ns, 0, 0);
    return 1;
}

/* A virtual machine that was idle gets its probe only once the daemon has seen a wait of it. This
 * is not inlined, so that the verifier checks what follows only once. */
static __noinline int needs_stack(struct task_struct *task, const struct thread *thread, __u64 wait)
{
    if (!(wait & HAS_STACK))
        return wait && !(wait & IS_UNSTARTED);
    int level = own_level(task);
    __u32 pid = level < 0 ? 0 : process_id(task, level);
    return thread->lacks_jit_probe && bpf_map_lookup_elem(&jit_probes, &pid);
}

SEC("iter.s/task")
int read_waits(struct iterator_context *context)
{
    struct task_struct *task = context->task;
    struct writer *writer = find_writer(iterator_writer);
    if (!task || !writer || chosen_level(task) < 0)
        return 0;
    struct thread *thread = find_thread(task);
    if (!thread && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
        return 0;
    if (!thread && !(thread = add_thread(task, SINCE_NS(chosen_ns))))
        return 0;

    if (is_flushing)
        send_carried(&writer->scratch, task, thread);
    __u64 wait = *(volatile __u64 *)&thread->wait;
    if (needs_stack(task, thread, wait) && !read_open_wait(&writer->scratch, task, thread, wait))
        has_wait_without_stack = 1;
    return 0;
}
