/* Everything that the BPF programs and the daemon share. */
#pragma once

#include <linux/types.h>

#include "common/arch/registers.h"

#define CAPTURE_PAGE_BYTES 4096
/* A perf record holds under 64 KB, with the kernel's callchain. A deeper stack comes in parts. */
#define CAPTURE_PART_MAX_BYTES 57344
/* A live stack up to this size is copied whole. */
#define CAPTURE_STACK_MAX_BYTES (1 << 20)
/* What is copied of a deeper stack, or of one whose top is unknown. */
#define CAPTURE_BLIND_BYTES (64 << 10)
#define CAPTURE_NESTED_MAX 4
#define CAPTURE_NAME_BYTES 16
#define CAPTURE_RATES_MAX 32768
#define CAPTURE_RATE_SLOTS 32

enum capture_kind {
    CAPTURE_PART = 1, /* stack bytes of the sample that follows */
    CAPTURE_SAMPLE,
    CAPTURE_TASK, /* a process has just forked or exec'd; on the sideband ring */
};

enum capture_flag {
    CAPTURE_HAS_USER_STACK = 1,
    CAPTURE_IS_32_BIT = 2,
};

enum capture_dumpable {
    CAPTURE_NOT_DUMPABLE,
    CAPTURE_DUMPABLE,
    CAPTURE_DUMPABLE_UNKNOWN, /* while it exits, and for a moment while it execs */
};

struct capture_nested {
    __u32 pid_namespace;
    __u32 pid;
    __u32 tid;
};

/* What no sideband record reports. Ids are those of the daemon's PID namespace. */
struct capture_task {
    __u64 start_ns;
    __u64 cgroup_id;
    __u32 pid;
    __u32 tid;
    __u32 uid;
    __u16 dumpable; /* enum capture_dumpable */
    __u16 exec_id;  /* changes with each exec */
    struct capture_nested nested[CAPTURE_NESTED_MAX];
    char process_name[CAPTURE_NAME_BYTES];
    char thread_name[CAPTURE_NAME_BYTES];
};

struct capture_task_record {
    __u32 kind;
    __u32 unused;
    struct capture_task task;
};

/* A part or a sample. It is followed by `stack_bytes` bytes that were copied from `stack_address`,
 * and then by the `runtime_bytes` bytes of a runtime section. A part has no runtime section. */
struct capture_record {
    __u32 kind;
    __u32 stack_bytes;
    __u64 stack_address;
    __u64 tick_ns; /* the same in a sample and its parts */
    __u64 weight_ns;
    __u64 stolen_ns;    /* by the hypervisor, and so not in `weight_ns` */
    __u16 flags;        /* enum capture_flag */
    __u16 runtime_kind; /* enum runtime_id */
    __u16 runtime_bytes;
    __u16 writer; /* in a ring that all CPUs share: whose parts belong together */
    __u64 registers[REGISTER_COUNT]; /* in DWARF's order */
    struct capture_task task;
};

/* How often a process is sampled. */
struct capture_rate {
    __u32 period_ns; /* 0: never */
    __u16 slot;      /* rates that share a slot are thinned together */
    __u16 inherited; /* its children get the same rate */
};
