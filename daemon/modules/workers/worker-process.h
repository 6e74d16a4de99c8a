/*
 * Starts and stops one worker process, exchanges messages with it, and times it out if it does not
 * reply.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <systemd/sd-event.h>

#include "daemon/modules/memory-budget.h"
#include "daemon/os/procfs/process.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/launch.h"

enum worker_failure {
    WORKER_CRASHED, /* or was killed by another process, or sent a malformed reply */
    WORKER_STALLED, /* it is blocked on a hung file system, or was sent SIGSTOP */
    WORKER_TIMED_OUT,
    WORKER_LACKS_MEMORY,
};

/* For the log, such as "died". */
const char *worker_failure_verb(enum worker_failure failure);

struct worker_settings {
    const struct worker_program *program;
    const char *role;
    unsigned cpu_limit_s; /* for one reply */
    /* Returns false if the reply is malformed, which stops the worker. */
    bool (*replied)(void *context, const Profd__WorkerReply *reply);
    /* The worker has failed, and is no longer running. worker_process_stop() does not call this. */
    void (*failed)(void *context, enum worker_failure failure);
    void *context;
};

struct worker_process *worker_process_new(sd_event *loop, struct worker_settings settings);
void worker_process_free(struct worker_process *worker);

bool worker_process_is_running(const struct worker_process *worker);
/* The worker must not be running. Its heap cannot grow past `memory_bytes`. */
bool worker_process_start(struct worker_process *worker, size_t memory_bytes, GError **error);
void worker_process_stop(struct worker_process *worker);

/* A worker starts at the daemon's priority. Raising its priority again needs CAP_SYS_NICE. */
void worker_process_set_priority(struct worker_process *worker, bool is_low);

/* The worker must be running, and must have answered the previous request. Does not close `fd`. The
 * event loop later calls either `replied` or `failed`. */
void worker_process_send(struct worker_process *worker, const Profd__WorkerRequest *request,
                         int fd);

/* Includes the CPU time of earlier processes that have been stopped. */
uint64_t worker_process_cpu_ns(const struct worker_process *worker);
struct procfs_memory worker_process_memory(const struct worker_process *worker);
