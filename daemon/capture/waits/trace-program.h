/* Loads bpf/waits.bpf.c, and runs its task iterator in the blocking pool. One run of the iterator
 * is called a pass. */
#pragma once

#include "daemon/capture/capture-program.h"
#include "daemon/os/blocking-pool.h"

/* Loads and attaches the BPF programs. No process is chosen yet. */
struct trace_program *trace_program_load(struct blocking_pool *pool, int jit_probes_fd,
                                         GError **error);
/* Detaches the programs at once. They are unloaded when the iterator's job has finished. */
void trace_program_free(struct trace_program *program);

/* Returns the BPF ring buffer that the programs write to. */
int trace_program_ring_fd(const struct trace_program *program);

/* Chooses the processes whose waits are timed. `rates` lists every process that the daemon knows. A
 * newer process that was chosen at its fork, because of its parent, stays chosen. */
void trace_program_choose(struct trace_program *program, const struct process_rate *rates,
                          size_t count);
/* Has the stacks of open waits read again where the process has gained a JIT probe since. */
void trace_program_note_probe(struct trace_program *program);
/* Frees the map entry of a process that has ended. */
void trace_program_drop(struct trace_program *program, uint32_t pid);

/* Returns whether all waits up to `until_ns` are in the ring. If not, it starts a pass that writes
 * them. */
bool trace_program_flush(struct trace_program *program, int64_t until_ns);

/* Returns how many waits were lost since the last call. A pass that failed counts as one. */
uint64_t trace_program_take_lost(struct trace_program *program);
