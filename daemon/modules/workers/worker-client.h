/*
 * Empties files' backlogs of one need through one worker. Users and their files take turns, a batch
 * at a time, and the worker has one question at once, so that it is plain which file killed it.
 */
#pragma once

#include "daemon/modules/memory-budget.h"
#include "daemon/modules/module-set.h"
#include "daemon/modules/symbolizer.h"
#include "worker/protocol/launch.h"

struct worker_client *worker_client_new(sd_event *loop, const struct worker_program *program,
                                        enum need need, struct memory_budget *budget);
/* Before the modules, whose references it does not give back. */
void worker_client_free(struct worker_client *client);

/* Takes the claim on the module's backlog. */
void worker_client_add(struct worker_client *client, struct module *module);
/* A reply is waiting: for a moment, nothing is put off or runs at low priority. */
void worker_client_hurry(struct worker_client *client);
/* Makes the worker close the module's file. */
void worker_client_forget(struct worker_client *client, const struct module *module);
/* Makes a worker that has grown give back memory, and takes up what was put off. */
void worker_client_sweep(struct worker_client *client, int64_t now_ns);
void worker_client_add_usage(const struct worker_client *client, struct symbolizer_usage *usage);
