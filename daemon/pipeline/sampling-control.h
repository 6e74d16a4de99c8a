/*
 * Decides what the sampler captures: which processes are sampled faster, whether waits are timed,
 * and whether all sampling is suspended. It connects the sampler to the pipeline.
 */
#pragma once

#include "daemon/capture/sampler.h"
#include "daemon/pipeline/pipeline.h"

/* A process that a client wants sampled at a rate of its own. */
struct followed_process {
    uint32_t pid;
    int64_t start_ns;
    uint32_t frequency_hz;
    bool children;
    bool wall; /* its waits are wanted too */
};

/* An administrator can suspend sampling on the whole machine. */
struct machine_suspension {
    bool is_on;
    int64_t changed_ns;
    int64_t since_ns; /* the start of the latest suspension; 0 if there has been none */
    int64_t ended_ns; /* the total length of the suspensions that have ended */
};

/* Takes ownership of `sampler`, and starts it. Borrows the rest. */
struct sampling_control *sampling_control_new(struct sampler *sampler, struct pipeline *pipeline,
                                              struct process_table *processes);
/* Frees the sampler. Afterwards, reading the rings does nothing. */
void sampling_control_stop(struct sampling_control *control);
void sampling_control_free(struct sampling_control *control);

/* Passes all kernel events up to now to the pipeline, and returns that time. */
int64_t sampling_control_read_rings(struct sampling_control *control);
/* As sampler_drain_soon(). */
void sampling_control_read_soon(struct sampling_control *control, unsigned delay_ms);
/* Call it before each batch ends. It adds an EVENT_GAP if sampling is suspended, and a loss if the
 * BPF programs for waits failed to load. Returns the time up to which the rings have been read. */
int64_t sampling_control_report(struct sampling_control *control);
int64_t sampling_control_read_until_ns(const struct sampling_control *control);

/* Replaces the set of followed processes. If `describes`, the next batch repeats the start, exec
 * and library loads of each. */
void sampling_control_follow(struct sampling_control *control,
                             const struct followed_process *followed, size_t count, bool describes);
/* Suspends or resumes sampling. `suspended` must differ from the current state. Processes and marks
 * are still tracked. */
void sampling_control_set_suspended(struct sampling_control *control, bool suspended);
struct machine_suspension sampling_control_suspension(const struct sampling_control *control);

/* NULL after sampling_control_stop(). */
struct sampler *sampling_control_sampler(const struct sampling_control *control);
