/*
 * The event loop's side of history. The store encodes batches into segments, and hands the bytes to
 * the archive (archive.h), which owns the files. The loop never waits for the disk: everything that
 * uses the archive, queries included, runs in the blocking pool, one job at a time. The running job
 * has the archive to itself, so there are no locks.
 *
 * Times passed to store_append() count from boot. Queries and store_usage() use Unix time.
 */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/history/archive.h"
#include "daemon/os/blocking-pool.h"

/* Once a job has run for this long, store_usage() reports that the disk does not answer. */
#define STORE_STALL_S 2

/* Blocks while it opens the archive, so call it before sampling starts. Borrows `pool`. */
struct store *store_open(struct blocking_pool *pool, const struct store_options *options,
                         GError **error);
/* Ends the open segment, and blocks until everything is written. Free all cursors first. */
void store_free(struct store *store);
DEFINE_SCOPED(store, store_free)

/* From now on, segments are rewritten in the background. Borrows the daemon's own program. */
void store_start_thinning(struct store *store, int program_fd);

/* Has the segments say that they hold waits. Call it before the first store_append(). */
void store_note_waits(struct store *store);

/*
 * Adds the batch, less its traced waits, to the open segment, or starts a segment with it. One
 * dictionary serves a whole segment. Call it about once a second, even with an empty batch, which
 * records that history is complete up to `until_ns`.
 *
 * The write starts at once, or after the running job. It never fails: bytes that the disk refuses
 * or has not yet taken stay in memory, up to a limit. Within about two seconds, another thread
 * syncs it.
 */
void store_append(struct store *store, const struct dictionary *dictionary, const struct batch *all,
                  int64_t until_ns);
/* Ends the open segment, unless it is empty. `dictionary` must be that segment's, and may be freed
 * afterwards. */
void store_end_segment(struct store *store, const struct dictionary *dictionary);

/* Work that needs the archive. */
struct store_task_type {
    /* Runs in a pool thread. It may touch nothing but `archive` and `data`. Writes wait meanwhile,
     * so long work should be split into several tasks. */
    void (*run)(struct archive *archive, void *data);
    /* Runs in the event loop, never inside store_submit(). `cpu_ns` is the CPU time of `run`. */
    void (*finish)(void *data, int64_t cpu_ns);
};

/* Tasks run in the order given, and each sees everything that was appended before it. */
void store_submit(struct store *store, const struct store_task_type *type, void *data);
/* Ensures that `finish` is not called for the tasks with this `data`. A task that has already
 * started still runs to its end, so cancel only tasks whose `run` does not use `data`. */
void store_cancel(struct store *store, void *data);

/* For shutdown, tools and tests: blocks until all writes and tasks have finished. The caller may
 * use the returned archive until its next call to the store. */
struct archive *store_wait(struct store *store);

/* Returns the archive's usage after the last finished job, plus the memory of unwritten updates.
 * `error` is valid until the next call to the store. */
struct store_usage store_usage(struct store *store);
/* For how many seconds the running job has run, or 0 if that is less than STORE_STALL_S. */
int store_stalled_s(const struct store *store);
/* How many locations in the open segment still lack names. */
uint32_t store_unnamed(const struct store *store);
