/* Captures and unwinds the test's own threads, with the worker's reader and the daemon's table. */
#pragma once

#include <glib.h>
#include <ucontext.h>

#include "daemon/unwind/unwind.h"

struct snapshot {
    struct user_state state;
    struct stack_run run;
};

/* Safe in a signal handler. Copies the stack up to `top` into `bytes`, and returns how many. */
size_t snapshot_take(struct snapshot *snapshot, const ucontext_t *context, uintptr_t top,
                     uint8_t *bytes, size_t room);

/* The end of the calling thread's stack. */
uintptr_t own_stack_top(void);

/* Reads the mappings of this moment. `debug_path`, unless NULL, is offered as every debug file. */
struct own_process *own_process_new(const char *debug_path);
/* The same for a child of the test's, from the text of its /proc/PID/maps. */
struct own_process *own_process_from_maps(pid_t pid, const char *maps, const char *debug_path);
void own_process_free(struct own_process *process);

/* Each site in `frames` is the address that was looked up. */
enum unwind_result own_process_unwind(struct own_process *process, const struct snapshot *snapshot,
                                      struct frame_list *frames);
