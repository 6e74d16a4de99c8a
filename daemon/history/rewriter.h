/*
 * Runs one rewrite at a time, each in a process of its own at low priority. A thread at low
 * priority could hold a lock that the event loop needs, and would keep the memory that it has used.
 */
#pragma once

#include "daemon/history/rewrite.h"
#include "daemon/os/blocking-pool.h"

/* The process is the daemon's own program, started under this name. */
#define REWRITER_NAME "profd-thin"

/* Its `status` is as for archive_end_rewrite(). */
typedef void rewriter_done(void *context, struct rewrite *rewrite, int status);

/* Borrows `pool`, `directory` and the program's descriptor. */
struct rewriter *rewriter_new(struct blocking_pool *pool, const char *directory, int program_fd,
                              rewriter_done *done, void *context);
/* Kills a running rewrite, and calls `done` for it. */
void rewriter_free(struct rewriter *rewriter);

/* False for a while after a rewrite has failed. */
bool rewriter_is_ready(const struct rewriter *rewriter);
/* Calls `done` when the rewrite has ended, or at once if it cannot start. */
void rewriter_start(struct rewriter *rewriter, struct rewrite *rewrite);

/* Why the last rewrite failed, or NULL. */
const char *rewriter_error(const struct rewriter *rewriter);
uint64_t rewriter_cpu_ns(const struct rewriter *rewriter);

/* The main function of the process. */
int rewriter_main(int argc, char **argv);
