/* Finds the waits that history keeps. Each sweep looks at every thread, gives its state to the
 * thread's ledger, and reads the stacks that the budget allows. */
#pragma once

#include "common/clock.h"
#include "daemon/capture/waits/wait-sink.h"

/* The caller sweeps at least this often. */
#define SWEEP_INTERVAL_MAX_NS NS_PER_S

/* How much of the waiting that is still being added up is reported. */
enum sweep_cut {
    CUT_STALLS,     /* only stalls, now and then, so that a crash loses little of them */
    CUT_FOR_READER, /* all, unless that is asked for so often that history would grow too fast */
    CUT_ALL,
};

/* Borrows `sink`. */
struct sweeper *sweeper_new(int jit_probes_fd, struct wait_sink *sink, GError **error);
/* Reports nothing more. */
void sweeper_free(struct sweeper *sweeper);

/* Returns NULL, or why waits lack their user stacks. */
const char *sweeper_flaw(const struct sweeper *sweeper);

/* Waiting counts from now on. Call it at the start, and after sweeper_reset(). */
void sweeper_begin(struct sweeper *sweeper);
/* False while sweeps are being spaced out, because there are very many threads. */
bool sweeper_is_due(const struct sweeper *sweeper);
/* `is_forced` says that a reader chose the moment. Whenever it has sent stacks to its ring, it
 * calls `drain`, which must call sweeper_read(). */
void sweeper_sweep(struct sweeper *sweeper, bool is_forced, void (*drain)(void *context),
                   void *context);
/* Reports the stacks up to `until_ns`. */
void sweeper_read(struct sweeper *sweeper, int64_t until_ns);

/* `suspending_pids` is a set that may be NULL. Whatever `cut` is, those processes have all their
 * waiting reported, at a limited rate for each user. */
void sweeper_cut(struct sweeper *sweeper, enum sweep_cut cut, GHashTable *suspending_pids);
/* Reports all that is left and forgets every thread. */
void sweeper_reset(struct sweeper *sweeper);

/* Takes the steal time of each sample of CPU time. */
void sweeper_note_steal(struct sweeper *sweeper, uint32_t tid, int64_t stolen_ns);
/* Has the process's stacks read again, now that BPF can add its virtual machine's section. */
void sweeper_note_probe(struct sweeper *sweeper, uint32_t pid);
