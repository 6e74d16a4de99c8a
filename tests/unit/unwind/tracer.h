/* Runs a command, and stops each thread of it and of its descendants at the ticks of its CPU time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The thread stays stopped during the call. False ends the run; the command dies with the tracer.
 */
typedef bool tick_handler(void *context, pid_t tid);

/* A new thread's first instruction is a tick too. False when the command fails. */
bool tracer_run(char **command, uint64_t period_ns, tick_handler *on_tick, void *context);
