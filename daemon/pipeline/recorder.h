/*
 * Drives the pipeline: about once a second it reads the kernel's rings, ends the batch and hands it
 * to the subscribers. The server's requests about sampling come here too.
 */
#pragma once

#include "daemon/pipeline/sampling-control.h"

struct recorder_state {
    struct machine_suspension suspension;
    struct sampler_state sampler;
    struct sample_counts counts;
    struct symbolizer_usage workers;
};

/* Starts to sample. Takes ownership of `sampler`, and borrows the layers. */
struct recorder *recorder_new(sd_event *loop, struct sampler *sampler,
                              const struct pipeline_layers *layers);
/* Stops sampling, waits up to two seconds for missing unwind rules and names, and hands the last
 * batch to the subscribers. */
void recorder_stop(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

/* Subscribers are called in the order in which they subscribed. */
void recorder_subscribe(struct recorder *recorder, const struct subscriber *subscriber,
                        void *context);
void recorder_unsubscribe(struct recorder *recorder, void *context);

/* Reads the kernel's rings up to now, and returns that time. */
int64_t recorder_read_rings(struct recorder *recorder);
/* Ends the batch early, so that the subscribers get all that is ready. */
void recorder_flush(struct recorder *recorder);

/* Returns whether every sample up to `until_ns` is unwound and named. If not, it makes the pending
 * lookups urgent. */
bool recorder_resolve_until(struct recorder *recorder, int64_t until_ns, bool with_waits);
/* Appends to `out` the samples that are not unwound yet, without stacks, and returns their
 * dictionary. */
struct dictionary *recorder_list_pending(struct recorder *recorder, struct batch *out);

/* The processes, as of the last reading of the rings. */
const struct process_table *recorder_processes(const struct recorder *recorder);

/* Replaces the set of processes that live streams follow. If `describes`, the next batch repeats
 * the start, exec and library loads of each. */
void recorder_follow(struct recorder *recorder, const struct followed_process *followed,
                     size_t count, bool describes);
/* Loads the BPF programs that time waits. Call it just before following a process with `wall`. The
 * error is worded for the user. */
bool recorder_prepare_tracing(struct recorder *recorder, GError **error);
/* Makes samples of all traced waits up to `until_ns`, and returns the time to pass to
 * recorder_resolve_until(). Returns 0 instead while some of those waits are still being read, and
 * the caller must try again. */
int64_t recorder_close_traced(struct recorder *recorder, int64_t until_ns);

/* Sweeps now, for a reader of history's waits. If `cuts`, the next batch gets the waits that have
 * not ended, and all sums. Returns the time to pass to recorder_resolve_until(). */
int64_t recorder_sweep(struct recorder *recorder, bool cuts);
/* While `has_readers`, every batch gets those. */
void recorder_set_sweep_readers(struct recorder *recorder, bool has_readers);

/* Adds a mark of the user `uid` at the present time, and returns that time. */
int64_t recorder_mark(struct recorder *recorder, const char *name, uint32_t uid);
/* Suspends or resumes sampling on the whole machine. `suspended` must differ from the current
 * state. */
void recorder_set_suspended(struct recorder *recorder, bool suspended);

struct recorder_state recorder_state(const struct recorder *recorder);
