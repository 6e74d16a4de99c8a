/* Runs a command under ptrace, and stops each thread of the command and its descendants at regular
 * intervals of that thread's CPU time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The thread stays stopped during the call. Returning false ends the run; the command is killed
 * when the tracer exits. */
typedef bool tick_handler(void *context, pid_t tid);

/* A new thread's first instruction also counts as a tick. Returns false if the command fails. */
bool tracer_run(char **command, uint64_t period_ns, tick_handler *on_tick, void *context);
