/*
 * The workers that each read one process's memory. There are only so many, so this decides which
 * processes have one: users get equal shares, and a user's busiest processes come first.
 */
#pragma once

#include "daemon/modules/symbolizer.h"
#include "daemon/modules/workers/memory-file.h"
#include "proto/jit.pb-c.h"

#define JIT_WORKERS_MAX 24
#define JIT_WORKER_BYTES ((size_t)4 << 20)

enum worker_end {
    WORKER_END_DISMISSED, /* it was idle, or another process needed it more */
    WORKER_END_FAILED,
    WORKER_END_NO_PROCESS, /* the process has ended or changed */
    WORKER_END_FORBIDDEN,
};

struct jit_client;

/* They are called from the event loop, or while another client acquires a worker. */
struct jit_client_type {
    /* The worker is ready for its first request. */
    void (*started)(struct jit_client *client, uint64_t script_file_id);
    /* `cpu_ns` is the time that the worker took. Returns false if the reply is malformed. */
    bool (*replied)(struct jit_client *client, const Profd__JitReply *reply, int64_t cpu_ns);
    void (*ended)(struct jit_client *client, enum worker_end reason);
};

/* A process that may have a worker. Its owner embeds it, and sets the first three fields. */
struct jit_client {
    const struct jit_client_type *type;
    uint32_t uid;
    int64_t recent_cpu_ns; /* how busy the process is */
    struct jit_worker *worker;
};

struct jit_workers *jit_workers_new(const struct module_services *services);
/* Every client must have released its worker. */
void jit_workers_free(struct jit_workers *workers);

/* Begins to start a worker for a client that has none. Returns false if it must go without. */
bool jit_workers_acquire(struct jit_workers *workers, struct jit_client *client,
                         const struct identity *identity);
/* Ends the client's worker, if it has one. It does not call `ended`. */
void jit_client_release(struct jit_client *client);

/* Whether the client's worker has started, and has answered every request. */
bool jit_client_can_send(const struct jit_client *client);
void jit_client_send(struct jit_client *client, const Profd__JitRequest *jit);

/* Ends idle workers. */
void jit_workers_sweep(struct jit_workers *workers, int64_t now_ns);
void jit_workers_add_usage(const struct jit_workers *workers, struct symbolizer_usage *usage);
