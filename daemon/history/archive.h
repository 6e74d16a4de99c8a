/*
 * All the segments of history, and their files. The archive writes what the store has encoded,
 * deletes what retention no longer allows, and falls back to memory when the disk is full or the
 * state directory is gone.
 *
 * These functions make file system calls, which can block for any length of time. While the event
 * loop runs, only the store's jobs may call them: see store.h.
 */
#pragma once

#include "daemon/history/index.h"

/* The most history that is kept in memory when it cannot be written to a disk. */
#define HISTORY_MEMORY_MAX_BYTES (UINT64_C(64) << 20)

struct store_options {
    const char *directory; /* NULL keeps history in memory only */
    int64_t retention_ns;
    uint64_t max_bytes; /* 0 means 256 MiB for each CPU, at most a tenth of the file system */
    uint32_t cpu_count;
    uint32_t frequency_hz;
};

struct store_usage {
    int64_t since_ns; /* the start of the oldest segment, in Unix time */
    uint64_t bytes;
    uint64_t memory_bytes; /* history that is held in memory */
    uint64_t max_bytes;
    bool cut_short;     /* the size limit deletes history before the age limit does */
    bool is_locked_out; /* the directory is gone, and an attempt to create it again failed */
    const char *error;  /* why history is not reaching the disk, or NULL */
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

/* The functions below make no file system calls. */

struct index *archive_index(struct archive *archive);
/* `error` is valid until the archive next changes. */
struct store_usage archive_usage(const struct archive *archive);
/* Returns the open segment if an append to it failed both on disk and in memory, or else NULL. The
 * archive discards that segment's later zstd frames, which would refer to the lost ones, so the
 * caller should end the segment. */
const struct segment *archive_broken_segment(const struct archive *archive);
