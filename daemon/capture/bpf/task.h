/* Reads a task's ids, names and owner, as the daemon's PID namespace sees them. */
#pragma once

#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"

/* The inode of the daemon's PID namespace, or 0 in the initial one. Set before loading. */
const volatile __u32 own_namespace = 0;

static __always_inline struct upid *number_at(struct pid *pid, __u32 level)
{
    return (struct upid *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
                           (__u64)level * bpf_core_type_size(struct upid));
}

static __always_inline __u32 id_at(struct pid *pid, __u32 level)
{
    struct upid *number = number_at(pid, level);
    return BPF_CORE_READ(number, nr);
}

static __always_inline __u32 namespace_at(struct pid *pid, __u32 level)
{
    struct upid *number = number_at(pid, level);
    return BPF_CORE_READ(number, ns, ns.inum);
}

/* Returns the nesting level of the daemon's PID namespace, or -1 if the task is neither in that
 * namespace nor in one below it. */
static __always_inline int own_level(struct task_struct *task)
{
    if (!own_namespace)
        return 0;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 1; level <= MAX_PID_NS_LEVEL && level <= deepest; level++)
        if (namespace_at(pid, level) == own_namespace)
            return (int)level;
    return -1;
}

static __always_inline __u32 process_id(struct task_struct *task, int level)
{
    return own_namespace ? id_at(BPF_CORE_READ(task, group_leader, thread_pid), level) : task->tgid;
}

/* Finds the CPU's run queue through the task, because BPF can use the symbol `runqueues` only in a
 * kernel with CONFIG_KALLSYMS_ALL. */
static __always_inline struct rq *run_queue_of(struct task_struct *task)
{
    if (!bpf_core_field_exists(task->se.cfs_rq))
        return 0;
    return BPF_CORE_READ(task, se.cfs_rq, rq);
}

static __always_inline enum capture_dumpable read_dumpable(struct task_struct *task)
{
    /* As for ptrace, the real, effective and saved user ids must be equal. */
    const struct cred *cred = task->real_cred;
    if (cred->uid.val != cred->euid.val || cred->suid.val != cred->euid.val)
        return CAPTURE_NOT_DUMPABLE;
    if (task->flags & PF_KTHREAD)
        return CAPTURE_NOT_DUMPABLE;
    struct mm_struct *memory = task->mm;
    /* `task_size` is 0 during the part of an exec that has the new name but may still have the old
     * credentials. */
    if (!memory || !memory->task_size)
        return CAPTURE_DUMPABLE_UNKNOWN;

    unsigned long state = 0;
    struct mm_struct___bitmap *bitmap = (void *)memory;
    if (bpf_core_field_exists(task->exec_state))
        state = BPF_CORE_READ(task, exec_state, dumpable);
    else if (bpf_core_field_exists(bitmap->flags.__mm_flags))
        state = BPF_CORE_READ(bitmap, flags.__mm_flags[0]) & MMF_DUMPABLE_MASK;
    else
        state = BPF_CORE_READ(memory, flags) & MMF_DUMPABLE_MASK;
    return state == SUID_DUMP_USER ? CAPTURE_DUMPABLE : CAPTURE_NOT_DUMPABLE;
}

static __always_inline __u64 read_v1_cgroup_id(struct task_struct *task)
{
    if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id))
        return 0;
    struct cgroup_subsys_state *state = 0;
    char *states =
        (char *)BPF_CORE_READ(task, cgroups) + bpf_core_field_offset(struct css_set, subsys);
    __u64 index = bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id);
    bpf_probe_read_kernel(&state, sizeof(void *), states + index * sizeof(void *));
    struct cgroup *cgroup = BPF_CORE_READ(state, cgroup);
    return BPF_CORE_READ(cgroup, root, hierarchy_id) ? BPF_CORE_READ(cgroup, kn, id) : 0;
}

/* Every sample has the host name, since a program can change it at any time. A failed read, as
 * after the task has left its namespaces, gives zeros. */
static __always_inline void describe_place(struct task_struct *task, struct capture_place *out)
{
    struct uts_namespace *uts = task->nsproxy->uts_ns;
    out->v1_cgroup_id = read_v1_cgroup_id(task);
    out->uts_namespace = uts->ns.inum;
    __builtin_memset(out->host_name + HOST_NAME_MAX, 0, sizeof out->host_name - HOST_NAME_MAX);
    bpf_core_read(out->host_name, HOST_NAME_MAX, &uts->name.nodename);
}

static __noinline void describe_task(struct task_struct *task, int level, struct capture_task *out)
{
    struct task_struct *leader = task->group_leader;
    struct pid *thread = BPF_CORE_READ(task, thread_pid);
    struct pid *process = BPF_CORE_READ(leader, thread_pid);

    out->start_ns = leader->start_boottime;
    out->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
    out->pid = own_namespace ? id_at(process, level) : task->tgid;
    out->tid = own_namespace ? id_at(thread, level) : task->pid;
    out->uid = task->real_cred->euid.val;
    out->dumpable = read_dumpable(task);
    out->exec_id = task->self_exec_id;
    bpf_core_read(out->process_name, CAPTURE_NAME_BYTES, &leader->comm);
    bpf_core_read(out->thread_name, CAPTURE_NAME_BYTES, &task->comm);
    describe_place(task, &out->place);

    __builtin_memset(out->nested, 0, sizeof out->nested);
    __u32 deepest = BPF_CORE_READ(thread, level);
    for (__u32 i = 0; i < CAPTURE_NESTED_MAX && level + 1 + i <= deepest; i++) {
        out->nested[i].pid_namespace = namespace_at(thread, level + 1 + i);
        out->nested[i].pid = id_at(process, level + 1 + i);
        out->nested[i].tid = id_at(thread, level + 1 + i);
    }
}
