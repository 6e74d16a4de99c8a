/*
 * Empties files' backlogs of one need through one worker. Users and their files take turns, a batch
 * at a time, and the worker has one question at once, so that it is plain which file killed it.
 */
#pragma once

#include "daemon/modules/memory-budget.h"
#include "daemon/modules/module-set.h"
#include "daemon/modules/symbolizer.h"

struct fetcher *fetcher_new(sd_event *loop, enum need need, struct memory_budget *budget);
/* Before the binaries, whose references it does not give back. */
void fetcher_free(struct fetcher *fetcher);

/* Takes the claim on the binary's backlog. */
void fetcher_add(struct fetcher *fetcher, struct binary *binary);
/* A reply is waiting: for a moment, nothing is put off or runs at low priority. */
void fetcher_hurry(struct fetcher *fetcher);
/* Makes the worker close the binary's file. */
void fetcher_forget(struct fetcher *fetcher, const struct binary *binary);
/* Makes a worker that has grown give back memory, and takes up what was put off. */
void fetcher_sweep(struct fetcher *fetcher, int64_t now_ns);
void fetcher_add_usage(const struct fetcher *fetcher, struct symbolizer_usage *usage);
