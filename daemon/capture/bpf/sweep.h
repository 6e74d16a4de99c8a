/* What sweep.bpf.c shares with the daemon. Times count from boot. */
#pragma once

#include "daemon/capture/bpf/capture.h"

#define SWEEP_RING_BYTES (2 << 20)
/* Threads whose ids differ by a multiple of this are picked together. */
#define SWEEP_PICK_BITS (1 << 18)
#define SWEEP_WATCHES_MAX 4096
#define SWEEP_WATCH_INTERVAL_NS 100000000

enum thread_activity {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_RUNNABLE,
};

/* The scheduler's record of a thread's latest arrival on a CPU. */
struct thread_arrival {
    __u64 time_ns;
    __u64 delay_ns; /* how long the thread had been runnable in all, up to then or a little later */
    __u32 count;
};

/* One thread, as a sweep saw it. */
struct thread_state {
    __u64 seen_ns;
    __u64 start_ns;
    __u64 task_address;
    struct thread_arrival arrival;
    __u64 run_ns;    /* its CPU time in all */
    __u64 slice_ns;  /* the part of `run_ns` since its arrival; too much for a real-time thread */
    __u64 queued_ns; /* when it last joined a run queue, or 0 if it has run since */
    __u64 place;     /* from find_wait_cause() */
    __u32 sleeps;    /* its voluntary switches */
    __u32 preemptions;
    __u32 pid;
    __u32 tid;
    __u32 nested_tids[CAPTURE_NESTED_MAX];
    __u32 uid;
    __u32 process_threads;
    __u16 exec_id;
    __u8 activity; /* enum thread_activity */
    __u8 is_kernel_thread;
    struct wait_cause cause;
};

/* A thread whose wait is looked at between sweeps, to date its end. */
struct thread_watch {
    __u64 task_address;
    __u64 start_ns;     /* tells the thread from a later one at the same address */
    __u64 unchanged_ns; /* the last time that its count of arrivals was still that in `arrival` */
    __u64 changed_ns;   /* the first time that it was not, or 0 */
    struct thread_arrival arrival; /* as of `changed_ns`, once there is one */
};
