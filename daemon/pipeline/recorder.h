/* Runs the path from the rings to the store: once a second, what has been sampled is written. */
#pragma once

#include "daemon/capture/sampler.h"
#include "daemon/history/store.h"
#include "daemon/pipeline/pipeline.h"

struct recorder_options {
    uint32_t frequency_hz; /* 0: only processes that are followed are sampled, or kept at all */
    bool no_bpf;
};

/* A process that someone wants sampled at a higher rate. */
struct followed_process {
    uint32_t pid;
    int64_t start_ns;
    uint32_t frequency_hz;
    bool children;
    bool wall; /* its waits too; see recorder_prepare_waits */
};

/* Gets each batch as it is stored. `generation` changes with the dictionary. It may add to the
 * dictionary, and must not call the recorder. `waits` are not stored: they are for those who asked.
 */
typedef void batch_listener(void *context, struct dictionary *dictionary, uint32_t generation,
                            const struct batch *batch, const struct batch *waits);

/* Of all sampling, by an administrator. */
struct machine_suspension {
    bool is_on;
    int64_t changed_ns;
    int64_t since_ns; /* of the latest; 0 if there has been none */
    int64_t ended_ns; /* the length of all that have ended */
};

struct recorder_state {
    struct machine_suspension suspension;
    struct sampler_state sampler;
    struct sample_counts counts;
    struct symbolizer_usage workers;
};

/* Samples from now on. Borrows `store`. */
struct recorder *recorder_new(sd_event *loop, struct blocking_pool *pool, struct store *store,
                              const struct recorder_options *options, GError **error);
/* Stores what is left, waiting up to two seconds for its rules and names. */
void recorder_stop(struct recorder *recorder);
void recorder_free(struct recorder *recorder);
DEFINE_SCOPED(recorder, recorder_free)

void recorder_listen(struct recorder *recorder, batch_listener *listener, void *context);

/* Called before each batch is stored, to pass on every libprofd ring that has been sent. It may
 * call recorder_add_ring() and nothing else. */
typedef void ring_collector(void *context);
void recorder_collect_rings(struct recorder *recorder, ring_collector *collector, void *context);
/* Borrows `ring_fd`, which the process `pid` of the user `uid` has sent. */
bool recorder_add_ring(struct recorder *recorder, uint32_t pid, uint32_t uid, int ring_fd,
                       GError **error);

/* Reads the rings up to now, and returns that moment. */
int64_t recorder_catch_up(struct recorder *recorder);
/* Whether all that was sampled until `until_ns` is unwound and named. If not, it hurries. */
bool recorder_settle(struct recorder *recorder, int64_t until_ns);
/* Appends the samples that wait for unwind rules, without stacks, and returns their dictionary. */
struct dictionary *recorder_list_waiting(struct recorder *recorder, struct batch *out);
/* Stores all that is ready. */
void recorder_flush(struct recorder *recorder);

/* As of the last reading of the rings. */
const struct process_table *recorder_processes(const struct recorder *recorder);

/* Call it just before following a process with `wall`. The error is for the user. */
bool recorder_prepare_waits(struct recorder *recorder, GError **error);
/* Once all waiting until `until_ns` is known, makes samples of it and returns the moment up to
 * which those must settle. Until then it hurries, and returns 0. */
int64_t recorder_close_waits(struct recorder *recorder, int64_t until_ns);

/* Replaces the processes that are followed. The next batch tells their lives so far. */
void recorder_follow(struct recorder *recorder, const struct followed_process *followed,
                     size_t count);

/* Names this moment for the user `uid`, and returns it. */
int64_t recorder_mark(struct recorder *recorder, const char *name, uint32_t uid);
/* Stops or restarts sampling, which must be a change. Each batch meanwhile tells of its gap, so
 * that history has it whatever becomes of the daemon. Processes and marks are still followed. */
void recorder_set_suspended(struct recorder *recorder, bool suspended);

struct recorder_state recorder_state(const struct recorder *recorder);
