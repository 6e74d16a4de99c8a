/* The daemon's end of one worker: started when it is needed, watched while it owes a reply. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <systemd/sd-event.h>

#include "daemon/modules/memory-budget.h"
#include "daemon/os/procfs/process.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/launch.h"

enum worker_failure {
    WORKER_CRASHED, /* or was killed by someone else, or spoke nonsense */
    WORKER_STALLED, /* on a file that does not answer, or stopped by someone else */
    WORKER_TIMED_OUT,
    WORKER_LACKS_MEMORY,
};

struct worker_settings {
    const struct worker_program *program;
    const char *role;
    unsigned cpu_limit_s; /* for one reply */
    /* Returns false when the reply is malformed, which ends the worker. */
    bool (*replied)(void *context, const Profd__WorkerReply *reply);
    /* Not called for worker_process_stop(). */
    void (*failed)(void *context, enum worker_failure failure);
    void *context;
};

struct worker_process *worker_process_new(sd_event *loop, struct worker_settings settings);
void worker_process_free(struct worker_process *worker);

bool worker_process_is_running(const struct worker_process *worker);
/* It is not running. Its heap cannot grow past `memory_bytes`. */
bool worker_process_start(struct worker_process *worker, size_t memory_bytes, GError **error);
void worker_process_stop(struct worker_process *worker);

/* A worker starts at the daemon's priority. Without CAP_SYS_NICE it stays there. */
void worker_process_set_priority(struct worker_process *worker, bool is_low);

/* To a running worker that owes nothing. Borrows `fd`. A reply or an end follows, from the loop. */
void worker_process_send(struct worker_process *worker, const Profd__WorkerRequest *request,
                         int fd);

/* With its forerunners. */
uint64_t worker_process_cpu_ns(const struct worker_process *worker);
struct procfs_memory worker_process_memory(const struct worker_process *worker);
