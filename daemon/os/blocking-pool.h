/*
 * The daemon's one thread pool. The event loop must never wait, so every call that can block runs
 * here as a job: any call on a FUSE or NFS file, for example, including close().
 *
 * Jobs wait in queues, and each queue may use only a few threads. Callers choose a queue by user or
 * by mount, so that one stuck mount delays no one else. A blocked thread cannot be stopped, so a
 * job that exceeds its time limit is abandoned: the caller is told that it failed, and the thread
 * counts against its queue until the call returns.
 *
 * Threads start on demand and end after a short idle time. Only the event loop's thread may call
 * these functions, except for blocking_pool_call().
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-event.h>

#include "common/scoped.h"

/* The settings of a kind of queue. Jobs share a queue if they point to the same struct queue_type
 * and have the same key. */
struct queue_type {
    unsigned max_threads;    /* For each queue. With 1, jobs run and finish in the order given. */
    const char *thread_name; /* Optional. Only for long jobs: renaming a thread wakes the daemon. */
    /* Optional: the most threads for all queues of this type together. The type's jobs then do not
     * count against the limit that all other jobs with a time limit share. */
    unsigned max_threads_in_all;
};

struct job_type {
    /* Runs in a pool thread, with all signals blocked. It may touch nothing but `data`. */
    void (*run)(void *data);
    /* Optional. Runs in the event loop, never inside blocking_pool_start(). The queue's next job
     * may already be running. `data` is NULL if the job was abandoned or refused. */
    void (*finish)(void *context, void *data);
    /* Runs last, in either thread. */
    void (*free)(void *data);
    /* A job with a time limit is refused when all the threads that it may use are stuck.
     * 0 means no limit: such a job is never abandoned or refused. */
    unsigned limit_s;
    /* NULL means the default type, with four threads for each queue. */
    const struct queue_type *queue;
};

struct blocking_pool *blocking_pool_new(sd_event *loop, GError **error);
/* Waits for no thread and calls no `finish`. Waiting jobs that have a time limit are dropped; the
 * others, and closes, still run for as long as the process lives. */
void blocking_pool_free(struct blocking_pool *pool);
DEFINE_SCOPED(blocking_pool, blocking_pool_free)

/* Takes ownership of `data`. The result is for blocking_job_cancel(). It is valid until `finish` is
 * called, and never valid if the type has no `finish`. */
struct blocking_job *blocking_pool_start(struct blocking_pool *pool, uint64_t key,
                                         const struct job_type *type, void *data, void *context);
/* Ensures that `finish` is not called, so that its context can be freed. The job still runs. */
void blocking_job_cancel(struct blocking_job *job);

/* Closes *fd in a pool thread, unless it is negative, and sets it to -1. While the closes for a key
 * are stuck, the default queue with that key refuses jobs, which would open more files. */
void blocking_pool_close(struct blocking_pool *pool, uint64_t key, int *fd);

/*
 * Runs a job and waits for it. This is for a call whose answer is needed at once, and that almost
 * never blocks. The caller waits as long as the job is running on a CPU, since the caller would be
 * no faster itself. A job that sleeps is abandoned after 50 ms, or sooner if such sleeps have
 * recently taken a twentieth of the time.
 *
 * `type` has only `run` and `free`. Takes ownership of `data`. Returns `data`, and its ownership,
 * if the job finished. Returns NULL if the job was abandoned. Returns NULL without running the job
 * if an abandoned call with the same key is still stuck, or if 64 calls are under way. A job may
 * call this function too.
 */
void *blocking_pool_call(struct blocking_pool *pool, uint64_t key, const struct job_type *type,
                         void *data);

/* Counts the jobs that are waiting or running in one queue, or in all queues of a type. */
unsigned blocking_pool_count(struct blocking_pool *pool, const struct queue_type *type,
                             uint64_t key);
unsigned blocking_pool_count_all(struct blocking_pool *pool, const struct queue_type *type);

/* For shutdown and for tests: blocks until the queue is empty, and calls `finish` for the jobs of
 * that queue alone. Returns false if `timeout_ms` passed first. Do not call it from a `finish`. */
bool blocking_pool_drain(struct blocking_pool *pool, const struct queue_type *type, uint64_t key,
                         unsigned timeout_ms);
