/* A second opinion on a snapshot, from libdw's own unwinder. It shares no code with ours but the
 * parser of CFI. */
#pragma once

#include "tests/unit/unwind/own-process.h"

/* Reads the mappings of this moment. NULL when the thread has gone. */
struct libdw_process *libdw_process_new(pid_t tid);
void libdw_process_free(struct libdw_process *process);

/* Each site is the address to look up, as in own_process_unwind(). */
void libdw_process_unwind(struct libdw_process *process, const struct snapshot *snapshot,
                          struct frame_list *frames);

/* Without CFI, libdw takes whatever is in rbp for a frame pointer. */
bool libdw_process_has_cfi(struct libdw_process *process, uint64_t address);

/* The file's path and the address as objdump shows it, with a tab between. g_free() it. */
char *libdw_process_describe(struct libdw_process *process, uint64_t address);
