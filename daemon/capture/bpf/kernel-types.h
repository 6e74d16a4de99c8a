/* The fields of kernel structs that the BPF programs read. libbpf finds their offsets in the
 * running kernel's BTF. */
#pragma once

#include <arch-bpf.h>
#include <linux/types.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define SUID_DUMP_USER 1
#define MMF_DUMPABLE_MASK 3
#define MAX_PID_NS_LEVEL 32
#define HOST_NAME_MAX 64

/* The context of a perf_event program, as the verifier presents it. */
struct tick_context {
    struct saved_registers interrupted;
};

/* The context of a task iterator. `task` is NULL in a last call. */
struct iterator_context {
    struct {
        struct seq_file *seq;
    } * meta;
    struct task_struct *task;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct mnt_namespace {
    struct ns_common ns;
};

struct new_utsname {
    char nodename[65];
};

struct uts_namespace {
    struct new_utsname name;
    struct ns_common ns;
};

struct nsproxy {
    struct uts_namespace *uts_ns;
    struct mnt_namespace *mnt_ns;
};

struct super_block {
    unsigned long s_magic;
};

struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    unsigned long i_ino;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct dentry {
    struct inode *d_inode;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct nameidata {
    struct path path;
};

struct fs_struct {
    struct path root;
    struct path pwd;
};

struct pid_namespace {
    struct task_struct *child_reaper;
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[];
};

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t uid;
    kuid_t suid;
    kuid_t euid;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_root {
    int hierarchy_id; /* 0 for cgroup v2 */
};

struct cgroup {
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
};

enum cgroup_subsys_id {
    pids_cgrp_id
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};

struct vm_area_struct {
    unsigned long vm_end;
    unsigned long vm_flags;
};

struct maple_tree {
    void *ma_root;
};

struct mm_struct {
    struct maple_tree mm_mt; /* from Linux 6.1 on */
    void *pgd;
    unsigned long start_code;
    unsigned long end_code;
    unsigned long start_stack;
    unsigned long arg_start;
    unsigned long arg_end;
    unsigned long mmap_base;
    unsigned long task_size;
    mm_context_t context;
    unsigned long flags;
};

/* From Linux 6.18 on, mm_struct's flags are a bitmap with the same bits. */
typedef struct {
    unsigned long __mm_flags[1];
} mm_flags_t;

struct mm_struct___bitmap {
    mm_flags_t flags;
};

/* In kernels after 6.18, the dumpable flag may be in task_exec_state instead of mm_struct. */
enum task_dumpable {
    TASK_DUMPABLE_OWNER = 1
};

struct task_exec_state {
    enum task_dumpable dumpable;
};

struct rq {
    struct task_struct *idle;
    __u64 clock;
    __u64 prev_steal_time;    /* with CONFIG_PARAVIRT */
    __u64 prev_steal_time_rq; /* with CONFIG_PARAVIRT_TIME_ACCOUNTING */
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    __u64 sum_exec_runtime;
    __u64 prev_sum_exec_runtime; /* as of the latest arrival on a CPU, in the fair class only */
    struct cfs_rq *cfs_rq;       /* with CONFIG_FAIR_GROUP_SCHED; set for tasks of every class */
};

/* With CONFIG_SCHED_INFO. The times are on the run queue's clock. */
struct sched_info {
    unsigned long pcount;
    __u64 run_delay;
    __u64 last_arrival;
    __u64 last_queued;
};

struct restart_block {
    union {
        struct {
            __u32 *uaddr;
            __u32 val;
        } futex;
    };
};

struct signal_struct {
    int nr_threads;
};

struct hrtimer {
    __s64 _softexpires;
};

struct hw_perf_event {
    struct hrtimer hrtimer;
};

struct perf_event {
    struct hw_perf_event hw;
};

/* The context of a perf_event program, as the kernel really lays it out. */
struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

struct task_struct {
    unsigned int __state;
    void *stack;
    unsigned int flags;
    int on_cpu;
    struct sched_entity se;
    struct sched_info sched_info;
    unsigned long nvcsw;
    unsigned long nivcsw;
    struct mm_struct *mm;
    struct task_exec_state *exec_state;
    int exit_state;
    unsigned int in_execve : 1;
    unsigned int in_iowait : 1;
    unsigned int frozen : 1;
    unsigned int in_memstall : 1; /* with CONFIG_PSI */
    struct restart_block restart_block;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    __u64 start_boottime;
    const struct cred *real_cred;
    char comm[16];
    struct nameidata *nameidata;
    struct fs_struct *fs;
    struct files_struct *files;
    struct signal_struct *signal;
    struct nsproxy *nsproxy;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    __u64 self_exec_id;
    struct css_set *cgroups;
    struct thread_struct thread;
};

#pragma clang attribute pop
