/*
 * The worker processes of one role. One process is usually enough. More are started only for files
 * that file-trust.h does not allow in the same process. The pool chooses the process for each file,
 * stops idle processes, and keeps their heap limits within the memory budget.
 */
#pragma once

#include "daemon/modules/symbolizer.h"
#include "daemon/modules/workers/loaded-files.h"
#include "daemon/modules/workers/worker-memory.h"
#include "daemon/modules/workers/worker-process.h"

struct worker_role {
    const char *name;
    unsigned cpu_limit_s; /* for one reply */
    enum memory_consumer consumer;
    struct worker_sizes sizes;
};

/* A slot in the pool. Its process may be stopped and started many times. */
struct worker {
    struct worker_pool *pool;
    struct worker_process *process;
    struct worker_memory memory;
    struct loaded_files loaded;
    /* The combined trust of every file that the worker has been given. It is kept when the process
     * crashes or runs out of memory, so that the same files return to this slot and its heap
     * limit. */
    struct file_trust trust;
    int64_t used_ns;
};

struct worker_pool_listener {
    /* Returns false if the reply is malformed, which ends the process. */
    bool (*replied)(void *context, const Profd__WorkerReply *reply);
    /* The process has failed, and has been stopped. `outlook` applies to WORKER_LACKS_MEMORY. */
    void (*failed)(void *context, struct worker *worker, enum worker_failure failure,
                   enum memory_outlook outlook);
    /* The process has been stopped because the budget needs its memory. */
    void (*evicted)(void *context, struct worker *worker);
    void *context;
};

/* Borrows `program`, `role` and `budget`. */
struct worker_pool *worker_pool_new(sd_event *loop, const struct worker_program *program,
                                    const struct worker_role *role, struct memory_budget *budget,
                                    struct worker_pool_listener listener);
void worker_pool_free(struct worker_pool *pool);

/* The worker that has the module's file open, or NULL. */
struct worker *worker_pool_find(struct worker_pool *pool, uint64_t module_id);
/* Returns a running worker that may be given a file of this trust, and adds `trust` to the
 * worker's. Returns NULL if none can be started. This may stop other workers, so call it only when
 * no request is in progress. */
struct worker *worker_pool_acquire(struct worker_pool *pool, struct file_trust trust);
/* Records that the worker is given one more file. Returns false if that is not allowed. */
bool worker_admit(struct worker *worker, struct file_trust trust);
void worker_stop(struct worker *worker);

/* Marks the module's file to be closed, in whichever worker has it open. */
void worker_pool_close_file(struct worker_pool *pool, uint64_t module_id);
/* A worker that has yet to be told to close some files, or NULL. */
struct worker *worker_pool_find_closing(struct worker_pool *pool);

void worker_pool_set_priority(struct worker_pool *pool, bool is_low);
/* Marks idle files to be closed, and stops idle and oversized workers. It skips `busy`, which may
 * be NULL. */
void worker_pool_sweep(struct worker_pool *pool, int64_t now_ns, const struct worker *busy);
void worker_pool_add_usage(const struct worker_pool *pool, struct symbolizer_usage *usage);
