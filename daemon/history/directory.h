/*
 * The state directory: its lock, the segments in it, and the heartbeat file. The heartbeat is one
 * line, overwritten in place, that says how far the open segment has come. An idle machine adds
 * nothing to its segment, so only the heartbeat tells the next start when this run stopped.
 */
#pragma once

#include <sys/stat.h>

#include "daemon/history/segment.h"

/* A rewrite writes to this file, and renames it when it is complete. */
#define UNFINISHED_NAME "unfinished"

struct directory {
    char *path;
    int fd;
    int heartbeat_fd;
    struct stat at_start;
    struct timespec modified; /* as directory_take_change() last saw it */
};

/* Creates and locks the directory. Succeeds on a full disk too. */
struct directory *directory_open(const char *path, GError **error);
/* Opens and locks the directory that is at the path now, and creates one if there is none. `fd`
 * keeps its number, because segments borrow it. Refuses a directory that has an untrusted owner, or
 * that more users can write to than the original one. */
bool directory_reopen(struct directory *directory, GError **error);
void directory_free(struct directory *directory);

/* False once the directory has been removed, renamed or mounted over. */
bool directory_is_at_its_path(const struct directory *directory);
bool directory_has_lost_heartbeat(const struct directory *directory);
/* Returns whether a file was added, removed or renamed since the last call. */
bool directory_take_change(struct directory *directory);

/* On entry, `segments` holds the segments that exist only in memory, if any. Inserts the
 * directory's segments before them, in order, and recovers any that a crash left open. Returns the
 * highest sequence number that was ever used. */
uint64_t directory_load(struct directory *directory, GPtrArray *segments);

void directory_write_heartbeat(struct directory *directory, const struct segment *segment);

/* Returns the size of the directory's file system, or 0 if it is unknown. */
uint64_t directory_capacity_bytes(const struct directory *directory);
