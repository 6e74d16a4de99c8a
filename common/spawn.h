/*
 * Starts a program without giving it our descriptors. A child of fork() or posix_spawn() gets a
 * copy of every descriptor and closes the copies when it execs. That close never returns if a
 * descriptor belongs to a FUSE mount that has stopped answering.
 */
#pragma once

#include <sys/types.h>

/* Even with close_range(), the kernel copies this many of the lowest descriptors to a child. */
#define SPAWN_RESERVED_DESCRIPTORS 64

/* Fills the reserved descriptors with /dev/null, so that no profiled file can get one of them. Call
 * it before opening any such file. */
void spawn_prepare(void);

/*
 * Runs the executable file `program_fd`. The child has `input_fd` as its standard input, /dev/null
 * as its standard output, our standard error, and a session of its own, so Ctrl-C does not reach
 * it. Returns the child's PID, or -1 with errno set.
 *
 * Standard input and output are replaced during the call, so no other thread may be using them.
 */
pid_t spawn_program(int program_fd, char *const *arguments, char *const *environment, int input_fd);
