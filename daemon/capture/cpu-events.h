/* One CPU's perf events: the clock that ticks, the ring for samples, and the ring for sideband.
 * Sideband is perf's word for records of forks, execs, mappings and exits. */
#pragma once

#include "daemon/capture/capture-program.h"
#include "daemon/capture/decoder.h"
#include "daemon/capture/ring.h"

struct event_ring {
    int fd; /* readable when the ring is worth draining */
    struct ring *ring;
    struct decoder *decoder;
};

struct cpu_events {
    struct event_ring samples;
    struct event_ring sideband;
    int clock_fd;
    uint64_t clock_count; /* the value at the last cpu_events_is_running() */
};

/* `program` is NULL without BPF. The clock starts out stopped. For an offline CPU, the error is
 * ENODEV. */
struct cpu_events *cpu_events_open(int cpu, struct capture_program *program, size_t ring_bytes,
                                   GError **error);
void cpu_events_free(struct cpu_events *events);
DEFINE_SCOPED(cpu_events, cpu_events_free)

/* Restarts the clock with this period, or stops the clock if the period is 0. */
void cpu_events_set_period(struct cpu_events *events, int64_t period_ns);

/* Returns whether a started clock has run since the last call. A clock never runs again once its
 * CPU has been offline. */
bool cpu_events_is_running(struct cpu_events *events);
