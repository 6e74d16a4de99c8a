/* Loads bpf/waits.bpf.c, and runs its task iterator in the blocking pool. One run of the iterator
 * is called a pass. */
#pragma once

#include "daemon/capture/capture-program.h"
#include "daemon/os/blocking-pool.h"

/* Loads and attaches the BPF programs. No process is chosen yet. */
struct wait_program *wait_program_load(struct blocking_pool *pool, int jit_probes_fd,
                                       GError **error);
/* Detaches the programs at once. They are unloaded when the iterator's job has finished. */
void wait_program_free(struct wait_program *program);

/* Returns the BPF ring buffer that the programs write to. */
int wait_program_ring_fd(const struct wait_program *program);

/* Chooses the processes whose waits are timed. `rates` lists every process that the daemon knows. A
 * newer process that was chosen at its fork, because of its parent, stays chosen. */
void wait_program_choose(struct wait_program *program, const struct process_rate *rates,
                         size_t count);
/* Has the stacks of open waits read again where the process has gained a JIT probe since. */
void wait_program_note_probe(struct wait_program *program);
/* Frees the map entry of a process that has ended. */
void wait_program_drop(struct wait_program *program, uint32_t pid);

/* Returns whether all waits up to `until_ns` are in the ring. If not, it starts a pass that writes
 * them. */
bool wait_program_flush(struct wait_program *program, int64_t until_ns);

/* Returns how many passes have failed since the last call. */
uint64_t wait_program_take_failed_passes(struct wait_program *program);
/* Returns how many waits were lost to a full ring or map since the last call. */
uint64_t wait_program_take_lost(struct wait_program *program);
