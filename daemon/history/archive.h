/*
 * All the segments of history, and their files. The archive writes what the store has encoded,
 * deletes what retention no longer allows, and falls back to memory when the disk is full or the
 * state directory is gone.
 *
 * These functions make file system calls, which can block for any length of time. While the event
 * loop runs, only the store's jobs may call them: see store.h.
 */
#pragma once

#include "daemon/history/rewrite-plan.h"

struct store_options {
    const char *directory; /* NULL keeps history in memory only */
    int64_t retention_ns;
    int64_t detail_retention_ns; /* 0 means `retention_ns` */
    uint64_t max_bytes; /* 0 means 256 MiB for each CPU, at most a tenth of the file system */
    uint32_t cpu_count;
    uint32_t frequency_hz;
    /* Rewrites will run. So a directory that is over `max_bytes` is thinned, and not cut. */
    bool is_thinned;
};

/* How long full detail is kept. */
int64_t history_detail_ns(const struct store_options *options);

struct store_usage {
    int64_t since_ns;        /* the start of the oldest segment, in Unix time */
    int64_t detail_since_ns; /* that of the oldest one in full detail */
    uint64_t bytes;
    uint64_t detail_bytes;
    uint64_t memory_bytes; /* history that is held in memory */
    uint64_t max_bytes;
    bool cut_short;     /* the size limit deletes history, or its detail, before age does */
    bool is_locked_out; /* the directory is gone, and an attempt to create it again failed */
    const char *error;  /* why history is not reaching the disk, or NULL */
    /* The store sets these two. */
    const char *thinning_error;
    uint64_t thinning_cpu_ns;
};

/* Recovers the segments that a crash left open. Fails if the directory cannot be used, or another
 * daemon has locked it. */
struct archive *archive_open(const struct store_options *options, GError **error);
/* Makes a last attempt to write what is in memory. The open segment must have been ended. */
void archive_free(struct archive *archive);
DEFINE_SCOPED(archive, archive_free)

/* Applies the update to the open segment, or starts a segment with it. Never fails: bytes that the
 * disk refuses are kept in memory, and written by a later call. */
void archive_write(struct archive *archive, const struct segment_update *update);

/* Looks for changes that others made to the directory, as archive_write() also does. If the
 * directory or the open segment's file is gone, new history stays in memory until a later
 * archive_write() has created the directory again. */
void archive_check_directory(struct archive *archive);

/* Returns descriptors (int) of all that has been written since the last call. */
GArray *archive_open_unsynced(struct archive *archive);
/* Makes those files survive a power cut, and closes them. Any thread may call it. */
void archive_sync(GArray *fds);

/* Returns the next rewrite that is due, or NULL. Only one may be under way. */
struct rewrite *archive_begin_rewrite(struct archive *archive);
/* Takes ownership of `rewrite`, and of its result if `status` from rewrite_run() is 0. A negative
 * `status` means that it crashed. */
void archive_end_rewrite(struct archive *archive, struct rewrite *rewrite, int status);

/* The functions below make no file system calls. */

struct index *archive_index(struct archive *archive);
/* `error` is valid until the archive next changes. */
struct store_usage archive_usage(const struct archive *archive);
/* Returns the open segment if an append to it failed both on disk and in memory, or else NULL. The
 * archive discards that segment's later zstd frames, which would refer to the lost ones, so the
 * caller should end the segment. */
const struct segment *archive_broken_segment(const struct archive *archive);
