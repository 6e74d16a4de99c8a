/*
 * Finds and starts profd-worker, for the daemon and for profctl. The worker's command line is
 * `profd-worker ROLE MEMORY_BYTES`, and its standard input is the socket described in channel.h.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "common/scoped.h"

#define WORKER_ROLE_RULES "rules"     /* unwind rules */
#define WORKER_ROLE_NAMES "names"     /* function names, from symbol tables */
#define WORKER_ROLE_LINES "lines"     /* function names, lines and inlined frames, from DWARF too */
#define WORKER_ROLE_JIT "jit"         /* rules and names of one process's generated code */
#define WORKER_ROLE_COMPARE "compare" /* whether one process's memory holds one file's bytes */
/* With this as its only argument, the worker writes its version to the socket and exits. */
#define WORKER_VERSION_QUERY "version"

/*
 * Opens the worker's executable, and checks that it runs and has our version. It is looked for
 * relative to the running executable only: in the same folder, as in a build tree, and then in
 * libexecdir. The file stays open, so a later upgrade or removal of the package changes nothing.
 */
struct worker_program *worker_program_open(GError **error);
void worker_program_free(struct worker_program *program);
DEFINE_SCOPED(worker_program, worker_program_free)

/*
 * Starts a worker whose heap cannot grow past `memory_bytes`. Returns its PID and sets *socket_fd
 * to a blocking socket, or returns -1. The worker exits when the socket is closed or the calling
 * thread ends, and the caller reaps it. common/spawn.h says which thread may call this.
 */
pid_t worker_program_start(const struct worker_program *program, const char *role,
                           size_t memory_bytes, int *socket_fd, GError **error);
