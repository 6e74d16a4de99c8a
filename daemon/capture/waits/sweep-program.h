/* Loads bpf/sweep.bpf.c, and runs its iterators. They never sleep, so the event loop runs them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/capture/bpf/sweep.h"

typedef void thread_state_handler(void *context, const struct thread_state *state);

/* On failure, the error says why this machine cannot keep waits in history. */
struct sweep_program *sweep_program_load(int jit_probes_fd, GError **error);
void sweep_program_free(struct sweep_program *program);

/* False if the kernel's page tables are not as expected, so that no user stack can be read. */
bool sweep_program_reads_memory(const struct sweep_program *program);
/* Whether the kernel leaves what the hypervisor steals out of a thread's CPU time. */
bool sweep_program_excludes_steal(const struct sweep_program *program);
int sweep_program_ring_fd(const struct sweep_program *program);

/* Calls `handler` for every thread, in the order of their ids. Returns false if it failed, perhaps
 * after some threads. */
bool sweep_program_read_states(struct sweep_program *program, thread_state_handler *handler,
                               void *context);

void sweep_program_pick(struct sweep_program *program, uint32_t tid);
/* Sends the stacks of the picked threads that are waiting to the ring, and calls `handler` for
 * each. Returns true if the ring was filled first. The rest then stay picked. */
bool sweep_program_read_stacks(struct sweep_program *program, thread_state_handler *handler,
                               void *context);
void sweep_program_unpick(struct sweep_program *program, uint32_t tid);

/* The SWEEP_WATCHES_MAX watches, of which BPF looks at the first `count`. BPF leaves them alone
 * from the end of sweep_program_read_states() until the count is set, which must follow. */
struct thread_watch *sweep_program_watches(const struct sweep_program *program);
void sweep_program_set_watch_count(struct sweep_program *program, uint32_t count);
