/* The records and limits that the BPF programs share with the daemon. */
#pragma once

#include <linux/types.h>

#include "common/arch/registers.h"

#define CAPTURE_PAGE_BYTES 4096
/* A perf record, including the kernel's callchain, is under 64 KB. A deeper stack is therefore sent
 * in several records, called parts. */
#define CAPTURE_PART_MAX_BYTES 57344
/* A live stack up to this size is copied whole. */
#define CAPTURE_STACK_MAX_BYTES (1 << 20)
/* Only this much is copied of a stack that is larger, or whose top is unknown. */
#define CAPTURE_FALLBACK_BYTES (64 << 10)
/* A sample has ranges of memory from several stacks, and two for each effect handler in OCaml. */
#define CAPTURE_RANGES_MAX 68
/* For all the ranges together. Each may begin and end within a page. */
#define CAPTURE_PAGES_MAX (CAPTURE_STACK_MAX_BYTES / CAPTURE_PAGE_BYTES + CAPTURE_RANGES_MAX)
#define CAPTURE_NESTED_MAX 4
#define CAPTURE_NAME_BYTES 16
/* The kernel's 64 bytes, with zeros up to the end of struct capture_place. */
#define CAPTURE_HOST_NAME_BYTES 68
#define CAPTURE_RATES_MAX 32768
#define CAPTURE_RATE_SLOTS 32

enum capture_kind {
    CAPTURE_PART = 1, /* stack bytes that belong to the next sample */
    CAPTURE_SAMPLE,
    CAPTURE_FORK, /* sent on the sideband ring, with the title that a server's child inherits */
    CAPTURE_RUNTIME_DATA,
    CAPTURE_EXEC,  /* sent on the sideband ring, with the arguments of a known program */
    CAPTURE_TITLE, /* sent just before a sample of a server */
};

enum capture_flag {
    CAPTURE_HAS_USER_STACK = 1,
    CAPTURE_IS_32_BIT = 2,
    CAPTURE_IS_OFF_OWN_STACK = 4, /* not on the stack that the thread started with */
};

enum capture_dumpable {
    CAPTURE_NOT_DUMPABLE,
    CAPTURE_DUMPABLE,
    CAPTURE_DUMPABLE_UNKNOWN, /* during an exit, and briefly during an exec */
};

/* A task's ids in a PID namespace below the daemon's. */
struct capture_nested {
    __u32 pid_namespace;
    __u32 pid;
    __u32 tid;
};

/* What tells a task's container, beside its cgroup and its PID namespaces. */
struct capture_place {
    __u64 v1_cgroup_id;  /* in the hierarchy of the controller "pids"; 0 without cgroup v1 */
    __u32 uts_namespace; /* its inode; 0 late in an exit */
    char host_name[CAPTURE_HOST_NAME_BYTES];
};

/* The facts about a task that perf's own records lack. The ids are those of the daemon's PID
 * namespace. */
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
    struct capture_place place;
};

/* The header of a fork, an exec or a title. */
struct capture_task_record {
    __u32 kind;
    __u32 text_bytes; /* of the arguments or the title that follow */
    struct capture_task task;
};

/* The header of `bytes` bytes that later runtime sections of the process refer to, such as the name
 * of a function. */
struct capture_runtime_data {
    __u32 kind;
    __u16 runtime; /* enum runtime_id */
    __u16 bytes;
    __u64 start_ns;
    __u32 pid;
    __u32 uid;
};

/* Why a thread is off the CPU. */
struct wait_cause {
    __u8 reason;  /* enum wait_reason */
    __u8 is_held; /* it is uninterruptible, stopped or frozen */
};

/* The header of a part or a sample. After the header come `stack_bytes` bytes that were copied from
 * `stack_address`, and then `runtime_bytes` bytes of a runtime section. A part has no runtime
 * section. */
struct capture_record {
    __u32 kind;
    __u32 stack_bytes;
    __u64 stack_address;
    __u64 tick_ns; /* the same in a sample and its parts */
    __u64 weight_ns;
    union {
        __u64 stolen_ns; /* time that the hypervisor took; not part of `weight_ns` */
        struct wait_cause cause;
    };
    __u16 flags;        /* enum capture_flag */
    __u16 runtime_kind; /* enum runtime_id */
    __u16 runtime_bytes;
    __u16 writer; /* in the wait ring, which all CPUs share: the CPU or iterator that sent it */
    __u64 registers[REGISTER_COUNT]; /* in DWARF's order */
    struct capture_task task;
};

/* How often a process is sampled. */
struct capture_rate {
    __u32 period_ns; /* 0: never */
    __u16 slot;      /* which of a CPU's `carries` holds the time of skipped ticks */
    __u16 inherited; /* the process's children get the same rate */
};
