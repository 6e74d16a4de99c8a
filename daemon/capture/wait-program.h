/* The BPF programs that watch waits, and the thread that runs their iterator. */
#pragma once

#include "daemon/capture/capture-program.h"
#include "daemon/os/blocking-pool.h"

/* Loads and attaches them. No process is chosen yet. */
struct wait_program *wait_program_load(struct blocking_pool *pool, GError **error);
/* Detaches them at once. They are unloaded when the thread has finished. */
void wait_program_free(struct wait_program *program);

/* The BPF ring that they write to. */
int wait_program_ring_fd(const struct wait_program *program);

/* `rates` lists every process that is known. A newer one keeps what it has inherited. */
void wait_program_choose(struct wait_program *program, const struct process_rate *rates,
                         size_t count);
/* Makes room: the process has ended. */
void wait_program_drop(struct wait_program *program, uint32_t pid);

/* Whether all waiting until `until_ns` has been written to the ring. If not, it hurries. */
bool wait_program_settle(struct wait_program *program, int64_t until_ns);

/* Passes of the iterator that could not run, since the last call. */
uint64_t wait_program_take_failed_passes(struct wait_program *program);
/* Waits that found no room, since the last call. */
uint64_t wait_program_take_lost(struct wait_program *program);
