/* Runs at each tick of each CPU's clock. It works out the CPU time that the tick stands for, skips
 * the tick if the process has a lower rate than the clock, and otherwise sends a sample. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "daemon/capture/bpf/command-line.h"
#include "daemon/capture/bpf/stack-copy.h"
#include "daemon/capture/bpf/steal.h"
#include "daemon/capture/bpf/task.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Written by the daemon. */
__u32 tick_period_ns;
struct capture_rate base_rate;
__u64 started_ns; /* when sampling last resumed; in the future while it is suspended */
/* Read by the daemon. */
__u64 samples_lost;

/* The time of skipped ticks, which is added to the next sample. Each CPU has one carry for each
 * value of capture_rate.slot. */
struct carry {
    struct tick_weight weight;
    __u64 threshold_ns;
};

struct cpu_state {
    struct tick_history ticks;
    struct steal_counters steal;
    struct carry carries[CAPTURE_RATE_SLOTS];
    struct scratch scratch;
};

/* An array indexed by CPU, because a per-CPU map's values cannot be this large. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct cpu_state);
} cpu_states SEC(".maps");

/* The processes that have a rate of their own, by PID. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CAPTURE_RATES_MAX);
    __type(key, __u32);
    __type(value, struct capture_rate);
} rates SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} sideband_rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} sample_rings SEC(".maps");

static __always_inline long send_bytes(void *context, void *bytes, __u64 size)
{
    return bpf_perf_event_output(context, &sample_rings, BPF_F_CURRENT_CPU, bytes, size);
}

/* When the clock runs faster than `rate`, this skips ticks for a random interval and carries their
 * time to the next sample, so that totals stay exact. Returns the sample's weight, or zeros if the
 * tick is skipped. */
static __always_inline struct tick_weight
downsample(struct cpu_state *cpu, const struct capture_rate *rate, struct tick_weight weight)
{
    __u64 period_ns = rate->period_ns;
    if (!period_ns)
        return (struct tick_weight){0};
    struct carry *carry = &cpu->carries[rate->slot % CAPTURE_RATE_SLOTS];
    carry->weight.cpu_ns += weight.cpu_ns;
    carry->weight.stolen_ns += weight.stolen_ns;
    if (period_ns > tick_period_ns) {
        if (carry->weight.cpu_ns + tick_period_ns / 2 < carry->threshold_ns)
            return (struct tick_weight){0};
        carry->threshold_ns = period_ns / 2 + bpf_get_prandom_u32() % period_ns;
    }
    weight = carry->weight;
    carry->weight = (struct tick_weight){0};
    return weight;
}

/* Tells the idle loop from a softirq that interrupted it: softirqs run on a separate stack. */
static __always_inline int is_on_task_stack(const struct tick_context *context,
                                            struct task_struct *task)
{
    __u64 bounds[2];
    bpf_core_read(&bounds[0], sizeof bounds[0], &task->stack);
    bounds[1] = bpf_task_pt_regs(task);
    __u64 pointer = context->interrupted.sp;
    return pointer >= bounds[0] && pointer <= bounds[1];
}

/* The record is built where the stack bytes will go. */
static __always_inline void send_title(void *context, struct task_struct *task,
                                       struct scratch *scratch)
{
    struct title_buffer *title = (void *)scratch->stack;
    title->record.kind = CAPTURE_TITLE;
    title->record.task = scratch->record.task;
    send_bytes(context, title, copy_title(title, task));
}

SEC("perf_event")
int on_tick(struct tick_context *context)
{
    __u32 index = bpf_get_smp_processor_id();
    struct cpu_state *cpu = bpf_map_lookup_elem(&cpu_states, &index);
    if (!cpu)
        return 0;

    struct task_struct *task = bpf_get_current_task_btf();
    struct tick tick = {
        .time_ns = bpf_ktime_get_boot_ns(),
        .period_ns = tick_period_ns,
        .is_idle = task->pid == 0 && is_on_task_stack(context, task),
        .was_stopped = cpu->ticks.last_ns <= started_ns,
    };
    if (!tick.period_ns)
        return 0;
    read_steal(&tick, &cpu->steal, context, task);
    struct tick_weight weight = tick_weigh(&cpu->ticks, &tick);
    int level = tick.is_idle ? -1 : own_level(task);
    if (level < 0)
        return 0;

    __u32 pid = process_id(task, level);
    const struct capture_rate *rate = bpf_map_lookup_elem(&rates, &pid);
    rate = rate ?: &base_rate;
    weight = downsample(cpu, rate, weight);
    if (!weight.cpu_ns)
        return 0;

    struct capture_record *record = &cpu->scratch.record;
    reset_scratch(&cpu->scratch, level, rate->period_ns);
    record->tick_ns = tick.time_ns;
    record->weight_ns = weight.cpu_ns;
    record->stolen_ns = weight.stolen_ns;
    describe_task(task, level, &record->task);
    if (is_title_due(task, record) && has_user_stack(task))
        send_title(context, task, &cpu->scratch);
    copy_user_stack(context, task, &cpu->scratch, 0);
    if (!cpu->scratch.ring_is_full)
        send_record(context, &cpu->scratch, CAPTURE_SAMPLE);
    if (cpu->scratch.ring_is_full)
        __sync_fetch_and_add(&samples_lost, 1);
    return 0;
}

static __always_inline void send_sideband(void *context, void *record, __u64 size)
{
    bpf_perf_event_output(context, &sideband_rings, BPF_F_CURRENT_CPU, record, size);
}

/* Gives a child its parent's rate before the child first runs, and removes any rate that an earlier
 * process with the same PID left behind. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0];
    struct task_struct *child = (void *)arguments[1];
    int level = child->pid == child->tgid ? own_level(child) : -1;
    if (level < 0)
        return 0;

    __u32 parent_pid = own_level(parent) < 0 ? 0 : process_id(parent, level);
    __u32 pid = process_id(child, level);
    const struct capture_rate *rate = bpf_map_lookup_elem(&rates, &parent_pid);
    if (rate && rate->inherited)
        bpf_map_update_elem(&rates, &pid, rate, BPF_ANY);
    else
        bpf_map_delete_elem(&rates, &pid);

    struct title_buffer *buffer = bpf_map_lookup_elem(&fork_buffers, &(__u32){0});
    if (!buffer)
        return 0;
    buffer->record.kind = CAPTURE_FORK;
    buffer->record.text_bytes = 0;
    describe_task(child, level, &buffer->record.task);
    __u64 size = is_titled_server(buffer->record.task.process_name) ? copy_title(buffer, parent)
                                                                    : sizeof buffer->record;
    send_sideband(arguments, buffer, size);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    int level = own_level(task);
    if (level < 0)
        return 0;
    __u32 pid = process_id(task, level);
    bpf_map_delete_elem(&jit_probes, &pid);

    struct exec_buffer *buffer = bpf_map_lookup_elem(&exec_buffers, &(__u32){0});
    if (!buffer)
        return 0;
    buffer->record.kind = CAPTURE_EXEC;
    describe_task(task, level, &buffer->record.task);
    copy_arguments(buffer, task);
    send_sideband(arguments, &buffer->record,
                  sizeof buffer->record + at_most(buffer->record.text_bytes, ARGUMENTS_MAX_BYTES));
    return 0;
}
