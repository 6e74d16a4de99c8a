/* Captures and unwinds the test's own threads, using the worker's rule reader and the daemon's rule
 * table. */
#pragma once

#include <glib.h>
#include <ucontext.h>

#include "daemon/unwind/unwind.h"

struct snapshot {
    struct user_state state;
    struct stack_run run;
};

/* Copies the stack up to `top` into `bytes`, and returns the number of bytes. It is
 * async-signal-safe. */
size_t snapshot_take(struct snapshot *snapshot, const ucontext_t *context, uintptr_t top,
                     uint8_t *bytes, size_t room);

/* Returns the top of the calling thread's stack. */
uintptr_t own_stack_top(void);

/* Reads the current mappings. Unless `debug_path` is NULL, it is used as every module's debug
 * file. */
struct own_process *own_process_new(const char *debug_path);
/* Like own_process_new(), but for a child process. `maps` is the text of its /proc/PID/maps. */
struct own_process *own_process_from_maps(pid_t pid, const char *maps, const char *debug_path);
void own_process_free(struct own_process *process);

/* Each location in `frames` is the address that was looked up. */
enum unwind_result own_process_unwind(struct own_process *process, const struct snapshot *snapshot,
                                      struct frame_list *frames);
