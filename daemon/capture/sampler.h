/* Samples every online CPU, and hands over what the kernel reports, in time order. */
#pragma once

#include <systemd/sd-event.h>

#include "common/protocol.h"
#include "daemon/capture/capture-program.h"
#include "daemon/capture/kernel-event.h"
#include "daemon/os/blocking-pool.h"

struct sampler_state {
    const char *why_no_bpf; /* NULL on the BPF path */
    uint32_t cpu_count;
    uint32_t base_hz;
    uint32_t clock_hz; /* the highest rate that is asked for */
};

/* Sideband is gathered from now on. With a `base_hz` of 0, only processes that have a rate of
 * their own are sampled. */
struct sampler *sampler_new(sd_event *loop, struct blocking_pool *pool, uint32_t base_hz,
                            bool no_bpf, GError **error);
void sampler_free(struct sampler *sampler);
DEFINE_SCOPED(sampler, sampler_free)

/* Starts the clocks. From now on the loop drains the rings whenever they need it. */
void sampler_start(struct sampler *sampler, kernel_event_handler *handler, void *context);

/* Hands over everything up to now, and returns that moment. */
int64_t sampler_drain(struct sampler *sampler);
/* Also reads them after `delay_ms`, and then at growing intervals for about a second. */
void sampler_read_soon(struct sampler *sampler, unsigned delay_ms);

/* Call once a second: follows CPUs that come and go, and shifts the phase of the ticks. */
void sampler_maintain(struct sampler *sampler);

/* Stops or restarts every clock. Sideband goes on, and rates are kept. */
void sampler_set_stopped(struct sampler *sampler, bool stopped);

/* Sets the rate of every process that is known. Without BPF, all share the highest. */
void sampler_set_rates(struct sampler *sampler, const struct process_rate *rates, size_t count);
void sampler_drop_rate(struct sampler *sampler, uint32_t pid);

/* From now on, rates may ask for waits. Until then nothing is loaded for them. */
bool sampler_start_waits(struct sampler *sampler, GError **error);
void sampler_stop_waits(struct sampler *sampler);
/* Whether the next drain will tell of all waiting until `until_ns`. If not, it hurries. */
bool sampler_settle_waits(struct sampler *sampler, int64_t until_ns);

struct sampler_state sampler_state(const struct sampler *sampler);
