/* One sandboxed worker of profctl's, which answers one request at a time. */
#pragma once

#include "client/names/waiter.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/debug-file.h"

#define WORKER_HEAP_MAX_BYTES ((size_t)4 << 30)

/* Starts workers. The owner zeros it. */
struct worker_starter {
    struct worker_program *program; /* opened on first use */
    GError *error;                  /* why no worker can start */
    GSList *unreaped;
};
void worker_starter_clear(struct worker_starter *starter);

/* Borrows `starter`. Returns NULL if starter->error is set. */
struct worker_session *worker_session_new(struct worker_starter *starter);
void worker_session_free(struct worker_session *session);
DEFINE_SCOPED(worker_session, worker_session_free)

struct worker_call {
    const Profd__WorkerRequest *request;
    int fd; /* sent with the request, or -1 */
    struct waiter *waiter;
    int64_t deadline_ns;
    debug_file_finder *find; /* answers the worker's queries */
    void *context;
};

/*
 * Returns the reply, which is valid until the next call. After an error, the session is useless.
 * The code is ERROR_CUT_SHORT if the wait was stopped, and ERROR_DAMAGED if the worker failed. The
 * message follows the file's path in a sentence.
 */
const Profd__WorkerReply *worker_session_call(struct worker_session *session,
                                              const struct worker_call *call, GError **error);
