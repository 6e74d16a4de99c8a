/* Reads the CPU's steal time, which is the time that the hypervisor took from it, for
 * tick-weight.h. */
#pragma once

#include "daemon/capture/bpf/task.h"
#include "daemon/capture/bpf/tick-weight.h"

/* KVM's steal counter is ignored if it is this far ahead of the scheduler's copy. */
#define STEAL_LAG_MAX_NS 10000000000ull

/* The offset from a CPU's run queue to its `steal_time`, which KVM writes, or 0 if unknown. The
 * daemon sets it before loading. */
const volatile __s64 kvm_steal_offset = 0;

/* The counters' values at the CPU's previous tick. */
struct steal_counters {
    __u64 steal_ns;
    __u64 idle_exits;
};

/* The scheduler's two steal counters work on any hypervisor, but lag by up to a jiffy. The lag
 * would leave steal time in the sample that was delayed, and subtract it from later samples. KVM's
 * own counter never lags, so it is preferred. */
static __always_inline __u64 total_steal_ns(struct rq *queue)
{
    __u64 total_ns = 0;
    if (bpf_core_field_exists(queue->prev_steal_time))
        total_ns = BPF_CORE_READ(queue, prev_steal_time);
    if (bpf_core_field_exists(queue->prev_steal_time_rq)) {
        __u64 scheduler_ns = BPF_CORE_READ(queue, prev_steal_time_rq);
        total_ns = scheduler_ns > total_ns ? scheduler_ns : total_ns;
    }
    __u64 kvm_ns = 0;
    if (total_ns && kvm_steal_offset)
        bpf_probe_read_kernel(&kvm_ns, sizeof kvm_ns, (char *)queue + kvm_steal_offset);
    return kvm_ns > total_ns && kvm_ns < total_ns + STEAL_LAG_MAX_NS ? kvm_ns : total_ns;
}

/* Returns how late this tick is. The kernel advances the timer only after the program has run, so
 * the timer still holds the time at which this tick was due. */
static __always_inline __u64 timer_late_ns(struct tick_context *context)
{
    struct bpf_perf_event_data_kern *data = (void *)context;
    __u64 due_ns = BPF_CORE_READ(data, event, hw.hrtimer._softexpires);
    __u64 now_ns = bpf_ktime_get_ns();
    return due_ns && due_ns < now_ns ? now_ns - due_ns : 0;
}

/* Fills in `steal_ns`, `has_idled` and `late_ns`, which stay 0 on a CPU without steal. */
static __always_inline void read_steal(struct tick *tick, struct steal_counters *seen,
                                       struct tick_context *context, struct task_struct *task)
{
    struct rq *queue = run_queue_of(task);
    __u64 steal_ns = queue ? total_steal_ns(queue) : 0;
    if (!steal_ns)
        return;
    __u64 idle_exits = BPF_CORE_READ(queue, idle, nivcsw);
    tick->steal_ns = steal_ns > seen->steal_ns ? steal_ns - seen->steal_ns : 0;
    tick->has_idled = task->pid == 0 || idle_exits != seen->idle_exits;
    tick->late_ns = timer_late_ns(context);
    *seen = (struct steal_counters){steal_ns, idle_exits};
}
