/* The entry to the capture layer. It samples every online CPU, and delivers the kernel's events in
 * time order. */
#pragma once

#include <systemd/sd-event.h>

#include "common/protocol.h"
#include "daemon/capture/capture-program.h"
#include "daemon/capture/kernel-event.h"
#include "daemon/capture/waits/sweeper.h"
#include "daemon/os/blocking-pool.h"

struct sampler_state {
    const char *why_no_bpf; /* NULL when BPF is in use */
    uint32_t cpu_count;
    uint32_t base_hz;
    uint32_t clock_hz; /* the highest rate that any process is sampled at */
    bool has_sweeps;
    const char *sweeps_flaw; /* NULL, or why there are no sweeps or what they lack */
};

/* Opens the rings, which collect sideband records from now on. With a `base_hz` of 0, only
 * processes that have a rate of their own are sampled. If `sweeps` is set and their BPF programs
 * cannot be loaded, sampler_state() says why. */
struct sampler *sampler_new(sd_event *loop, struct blocking_pool *pool, uint32_t base_hz,
                            bool no_bpf, bool sweeps, GError **error);
void sampler_free(struct sampler *sampler);
DEFINE_SCOPED(sampler, sampler_free)

/* Starts the clocks. From now on the event loop drains the rings into `handler` as they fill. */
void sampler_start(struct sampler *sampler, kernel_event_handler *handler, void *context);

/* Delivers every event up to now, and returns that time. */
int64_t sampler_drain(struct sampler *sampler);
/* Adds a drain after `delay_ms`, and more at growing intervals for about a second. */
void sampler_drain_soon(struct sampler *sampler, unsigned delay_ms);

/* Call it once a second. It handles CPUs that go online or offline, and shifts the phase of the
 * ticks. */
void sampler_maintain(struct sampler *sampler);

/* Stops or restarts every clock, and the sweeps. Sideband records still arrive, and the rates are
 * kept. */
void sampler_set_stopped(struct sampler *sampler, bool stopped);

/* Sets the rate of every known process. Without BPF, all processes get the highest of the rates. */
void sampler_set_rates(struct sampler *sampler, const struct process_rate *rates, size_t count);
void sampler_drop_rate(struct sampler *sampler, uint32_t pid);

/* Sets what BPF reads in a process that generates code, or with NULL stops that. Returns false
 * without BPF, or if too many processes have a probe. */
bool sampler_set_jit_probe(struct sampler *sampler, uint32_t pid, const struct jit_probe *probe);

/* Loads the BPF programs that time every wait. After that, sampler_set_rates() may ask for waits.
 */
bool sampler_start_tracing(struct sampler *sampler, GError **error);
/* Call sampler_cut_traced() first. */
void sampler_stop_tracing(struct sampler *sampler);
/* Returns whether the next drain will deliver all traced waits up to `until_ns`. If not, it starts
 * reading those waits, and the caller should ask again. */
bool sampler_flush_traced(struct sampler *sampler, int64_t until_ns);
/* Delivers the part up to `until_ns` of each traced wait that has not ended. */
void sampler_cut_traced(struct sampler *sampler, int64_t until_ns);

/* Looks at every thread, and may drain the rings. Unless `is_forced`, it skips a sweep that would
 * cost too much. */
void sampler_sweep(struct sampler *sampler, bool is_forced);
/* See sweeper_cut(). */
void sampler_cut_swept(struct sampler *sampler, enum sweep_cut cut, GHashTable *suspending_pids);

struct sampler_state sampler_state(const struct sampler *sampler);
