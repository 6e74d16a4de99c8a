/*
 * Loaded only while someone asks for waiting. Every wait of a chosen thread is timed, but stacks
 * are copied under a budget. An iterator reads those of the waits that it finds open. The
 * time of the others is carried to the thread's next wait of about the same length that has a
 * stack.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "daemon/capture/bpf/stack-copy.h"
#include "daemon/capture/bpf/task.h"
#include "daemon/capture/bpf/waits.h"

/* A stack adds to a debt that time pays off: 500 a second for a thread, 5,000 for a CPU. */
#define THREAD_STACK_COST_NS 2000000
#define CPU_STACK_COST_NS 200000
#define STACK_COST_BYTES 16384
/* Past the free debt, each step halves the chance that a stack is copied. */
#define FREE_DEBT_NS (1 << 27)
#define DEBT_STEP_NS (1 << 24)

/* Each class of waits is four times as long as the last. Those past 67 ms are never carried. */
#define LENGTH_CLASSES 6
#define SHORTEST_CLASS_NS 65536ull
/* The iterator is too slow to meet shorter waits than this in their true proportion. */
#define FAIRLY_READ_NS (SHORTEST_CLASS_NS << 4)

/* The low bits of a thread's `wait`. */
#define HAS_STACK 1ull
#define IS_UNSTARTED 2ull
#define SINCE_NS(wait) ((wait) & ~(HAS_STACK | IS_UNSTARTED))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

extern const void __sched_text_start __ksym __weak;
extern const void __sched_text_end __ksym __weak;

/* The iterator's index among the writers, after those of the CPUs. Set before loading. */
const volatile __u32 iterator_writer = 0;
/* Written by the daemon. */
__u64 chosen_ns;
__u32 is_closing; /* the iterator is to leave no time untold */
/* Read by the daemon. */
__u32 has_unread;
__u64 waits_lost;

struct thread {
    __u64 wait;       /* when it left the CPU, or 0; the iterator races for it */
    __u64 copying_ns; /* what the switch took to copy the stack of this wait, or 0 */
    __u64 debt_until_ns;
    __u64 carried_ns[LENGTH_CLASSES];
    __u32 tid;
};

struct writer {
    __u64 debt_until_ns;
    struct scratch scratch;
};

struct iterator_context {
    void *meta;
    struct task_struct *task;
};

/* By PID: whether its children are chosen too. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CAPTURE_RATES_MAX);
    __type(key, __u32);
    __type(value, __u32);
} chosen SEC(".maps");

/* By the task's address. Task storage would allocate, which is unsafe under the scheduler's lock.
 */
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

/* A quarter of the ring is kept for ends, so that no wait is ever left open. */
static __always_inline long send_bytes(void *context, void *bytes, __u64 size)
{
    __u64 used = bpf_ringbuf_query(&wait_ring, BPF_RB_AVAIL_DATA);
    if (used > WAIT_RING_BYTES / 4 * 3)
        return -1;
    return bpf_ringbuf_output(&wait_ring, bytes, size,
                              used > WAIT_RING_BYTES / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void send_end(__u32 tid, __u64 since_ns, __u64 until_ns, __u64 carried_ns)
{
    struct wait_end end = {WAIT_END, tid, since_ns, until_ns, carried_ns};
    if (bpf_ringbuf_output(&wait_ring, &end, sizeof end, BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&waits_lost, 1);
}

/* The task's level if it is chosen, or -1. */
static __always_inline int chosen_level(struct task_struct *task)
{
    int level = task->pid && !(task->flags & PF_EXITING) ? own_level(task) : -1;
    if (level < 0)
        return -1;
    __u32 pid = process_id(task, level);
    return bpf_map_lookup_elem(&chosen, &pid) ? level : -1;
}

static __always_inline struct thread *find_thread(struct task_struct *task)
{
    __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline struct thread *add_thread(struct task_struct *task, __u64 wait)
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

/* A function of its own, which the verifier checks once. It returns a value because it must. */
static __noinline int begin_record(struct scratch *scratch, struct task_struct *task,
                                   __u64 since_ns, __u64 until_ns)
{
    struct capture_record *record = &scratch->record;
    reset_scratch(scratch);
    record->tick_ns = since_ns;
    record->weight_ns = until_ns > since_ns ? until_ns - since_ns : 0;
    int level = own_level(task);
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

/* Makes room for the kernel's frames, which follow the last of the user stack. */
static __always_inline void *end_user_stack(struct scratch *scratch)
{
    if (scratch->record.stack_bytes && !scratch->ring_is_full)
        send_record(0, scratch, CAPTURE_PART);
    return scratch->stack;
}

static __always_inline int send_open(struct scratch *scratch, long frame_bytes)
{
    scratch->record.stack_bytes = frame_bytes > 0 ? frame_bytes : 0;
    if (!scratch->ring_is_full)
        send_record(0, scratch, WAIT_OPEN);
    return !scratch->ring_is_full;
}

/* The chance changes slowly, so that it favours no step of a loop. */
static __always_inline int can_afford(__u64 debt_until_ns, __u64 now_ns)
{
    if (debt_until_ns <= now_ns + FREE_DEBT_NS)
        return 1;
    __u64 halvings = (debt_until_ns - now_ns - FREE_DEBT_NS) / DEBT_STEP_NS;
    return halvings < 32 && !(bpf_get_prandom_u32() & ((1ull << halvings) - 1));
}

static __always_inline void charge(__u64 *debt_until_ns, __u64 now_ns, __u64 cost_ns)
{
    *debt_until_ns = (*debt_until_ns > now_ns ? *debt_until_ns : now_ns) + cost_ns;
}

/* The frames above the scheduler's are this program's and the tracepoint's: they become zeros. */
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
                                      struct task_struct *task, __u64 now_ns)
{
    struct thread *thread = find_thread(task);
    if (thread && thread->wait & HAS_STACK) /* the iterator took it for waiting as it woke */
        send_end(thread->tid, SINCE_NS(thread->wait), SINCE_NS(thread->wait), 0);
    if (chosen_level(task) < 0) {
        if (thread)
            forget_thread(task);
        return;
    }
    if (!thread && !(thread = add_thread(task, 0)))
        return;

    struct scratch *scratch = &writer->scratch;
    __u64 debt_until_ns = thread->debt_until_ns > writer->debt_until_ns ? thread->debt_until_ns
                                                                        : writer->debt_until_ns;
    if (can_afford(debt_until_ns, now_ns) && begin_record(scratch, task, now_ns, now_ns)) {
        __u64 stacks = 1 + copy_user_stack(0, task, scratch, 0) / STACK_COST_BYTES;
        charge(&thread->debt_until_ns, now_ns, stacks * THREAD_STACK_COST_NS);
        charge(&writer->debt_until_ns, now_ns, stacks * CPU_STACK_COST_NS);
        __u64 *frames = end_user_stack(scratch);
        long bytes = bpf_get_stack(context, frames, WAIT_KERNEL_FRAMES_MAX * sizeof *frames, 0);
        blank_tracing_frames(frames);
        if (send_open(scratch, bytes)) {
            thread->tid = scratch->record.task.tid;
            thread->copying_ns = (bpf_ktime_get_boot_ns() - now_ns) | 1;
            thread->wait = now_ns | HAS_STACK;
            return;
        }
    }
    thread->copying_ns = 0;
    thread->wait = now_ns;
    if (!has_unread)
        has_unread = 1;
}

/* NULL for a wait that is too long to be put down to another's stack. */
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

/* Each wait must get a share in proportion to its length. The iterator meets waits in that
 * proportion already; a switch picks them whatever their length. */
static __always_inline __u64 take_carried(struct thread *thread, __u64 length_ns)
{
    __u64 longest_ns = 0;
    if (!thread->copying_ns && length_ns < FAIRLY_READ_NS)
        return 0;
    /* Without the copy of a deep stack, this would have been among the shortest. */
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
    if (now_ns < since_ns) /* it was chosen during this very switch */
        now_ns = since_ns;

    __u64 longest_ns = 0;
    __u64 *carry = find_carry(thread, now_ns - since_ns, &longest_ns);
    if (wait & HAS_STACK)
        send_end(thread->tid, since_ns, now_ns, take_carried(thread, now_ns - since_ns));
    else if (carry && !(wait & IS_UNSTARTED) && since_ns > chosen_ns)
        __sync_fetch_and_add(carry, now_ns - since_ns);
    else
        send_stackless(&writer->scratch, task, wait & IS_UNSTARTED ? WAIT_UNSTARTED : WAIT_UNREAD,
                       since_ns, now_ns);
}

/* One moment for both threads, or the switch itself would count as waiting and as CPU time. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct writer *writer = find_writer(bpf_get_smp_processor_id());
    if (!writer)
        return 0;
    __u64 now_ns = SINCE_NS(bpf_ktime_get_boot_ns());
    enter_cpu(writer, (void *)arguments[2], now_ns);
    leave_cpu(arguments, writer, (void *)arguments[1], now_ns);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_birth(__u64 *arguments)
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
int on_death(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct thread *thread = find_thread(task);
    if (!thread)
        return 0;
    /* Not the CPU's writer, which a switch may take while this is preempted. */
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

/* The thread may wake at any moment, and then its stack is of no use. False to try again. */
static __always_inline int read_open_wait(struct scratch *scratch, struct task_struct *task,
                                          struct thread *thread, __u64 wait)
{
    __u64 now_ns = bpf_ktime_get_boot_ns();
    if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) || !begin_record(scratch, task, wait, now_ns))
        return 0;
    copy_user_stack(0, task, scratch, 1);
    long bytes = bpf_get_task_stack(task, end_user_stack(scratch),
                                    WAIT_KERNEL_FRAMES_MAX * sizeof(__u64), 0);
    if (*(volatile __u64 *)&thread->wait != wait)
        return 1;
    if (!send_open(scratch, bytes)) {
        if (is_closing)
            __sync_fetch_and_add(&waits_lost, 1);
        return 0;
    }
    thread->tid = scratch->record.task.tid;
    if (__sync_val_compare_and_swap(&thread->wait, wait, wait | HAS_STACK) != wait)
        send_end(scratch->record.task.tid, wait, wait, 0);
    return 1;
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

    if (is_closing)
        send_carried(&writer->scratch, task, thread);
    __u64 wait = *(volatile __u64 *)&thread->wait;
    if (wait && wait == SINCE_NS(wait) && !read_open_wait(&writer->scratch, task, thread, wait))
        has_unread = 1;
    return 0;
}
