/*
 * Sends the modules' pending lookups of one kind (an enum need) to workers, and stores the answers.
 * Users and their files take turns, one batch of lookups at a time. Only one request is in progress
 * at any moment, so that it is clear which file has made a worker fail.
 */
#pragma once

#include "daemon/modules/memory-budget.h"
#include "daemon/modules/module-set.h"
#include "daemon/modules/symbolizer.h"
#include "worker/protocol/launch.h"

/* Borrows `program` and `budget`. */
struct worker_client *worker_client_new(sd_event *loop, const struct worker_program *program,
                                        enum need need, struct memory_budget *budget);
/* Call it before freeing the modules. It does not drop its references to them. */
void worker_client_free(struct worker_client *client);

/* Queues a module that has pending lookups. Takes ownership of a reference to the module. */
void worker_client_add(struct worker_client *client, struct module *module);
/* Call when a reply to a client is waiting. For a moment, no lookup is deferred or runs at low
 * priority. */
void worker_client_hurry(struct worker_client *client);
/* Makes the worker that has the module's file close it. */
void worker_client_forget(struct worker_client *client, const struct module *module);
/* Closes idle files, stops idle workers, and queues the deferred modules again. */
void worker_client_sweep(struct worker_client *client, int64_t now_ns);
void worker_client_add_usage(const struct worker_client *client, struct symbolizer_usage *usage);
