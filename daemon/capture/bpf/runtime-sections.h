/*
 * A runtime section is what BPF reads from a language runtime's own data structures during a
 * sample. The capture layer passes the section on as a kind and bytes. Only that runtime's code in
 * daemon/runtimes interprets the bytes. Other sections are in python/records.h and
 * jit-records.h.
 */
#pragma once

#include <linux/types.h>

#include "common/runtime-id.h"

/* The goroutine that a Go thread is running, or is working for on the system stack. */
struct go_section {
    __u64 bottom; /* the bounds of the goroutine's stack */
    __u64 top;
    __u64 saved_sp; /* the goroutine's registers when it last switched to the system stack */
    __u64 saved_ip;
    __u64 system_sp; /* the system stack's pointer when the thread last switched away from it */
};
