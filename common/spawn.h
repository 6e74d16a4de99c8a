/*
 * Starts our own executable again, without our descriptors. A child of fork() or posix_spawn() has
 * a copy of each and closes them as it execs, which never ends if one is of a stuck FUSE mount.
 */
#pragma once

#include <sys/types.h>

/* The kernel gives a child this many of the lowest descriptors, whatever it asks for. */
#define SPAWN_RESERVED_DESCRIPTORS 64

/* Takes those for good, so that no foreign file can have one. Call it before opening any. */
void spawn_prepare(void);

/* The child has `input_fd` as its standard input, /dev/null as its output, our standard error, and
 * a session of its own, where Ctrl-C does not reach it. Returns its PID, or -1 and sets errno. For
 * the main thread, which alone may use standard output. */
pid_t spawn_self(char *const *arguments, char *const *environment, int input_fd);
