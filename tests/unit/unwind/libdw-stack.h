/* Unwinds a snapshot with libdw's own unwinder, as a reference for ours. The two share no code
 * except the CFI parser. */
#pragma once

#include "tests/unit/unwind/own-process.h"

/* Reads the thread's current mappings. Returns NULL if the thread has exited. */
struct libdw_process *libdw_process_new(pid_t tid);
void libdw_process_free(struct libdw_process *process);

/* Each frame's location is the address to look up, as in own_process_unwind(). */
void libdw_process_unwind(struct libdw_process *process, const struct snapshot *snapshot,
                          struct frame_list *frames);

/* For code without CFI, libdw assumes that rbp is a frame pointer. */
bool libdw_process_has_cfi(struct libdw_process *process, uint64_t address);

/* Returns the file's path, a tab, and the address as objdump shows it. Free it with g_free(). */
char *libdw_process_describe(struct libdw_process *process, uint64_t address);
