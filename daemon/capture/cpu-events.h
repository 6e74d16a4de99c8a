/* One CPU's perf events: the clock that ticks, and the rings for samples and for sideband. */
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
    uint64_t clock_count; /* at the last check */
};

/* `program` is NULL without BPF. The clock is stopped. The error is ENODEV for an offline CPU. */
struct cpu_events *cpu_events_open(int cpu, struct capture_program *program, size_t ring_bytes,
                                   GError **error);
void cpu_events_free(struct cpu_events *events);
DEFINE_SCOPED(cpu_events, cpu_events_free)

/* Starts a new period, or with 0 stops the clock. */
void cpu_events_set_period(struct cpu_events *events, int64_t period_ns);

/* Whether a started clock has run since the last call. It never does again once its CPU has been
 * offline. */
bool cpu_events_is_running(struct cpu_events *events);
