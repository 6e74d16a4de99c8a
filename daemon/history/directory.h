/*
 * The state directory: its lock, the segments found in it, and the heartbeat. That is one line,
 * overwritten in place, which says how far the open segment has come: an idle machine adds nothing
 * to history, yet the next start knows when this run stopped.
 */
#pragma once

#include <sys/stat.h>

#include "daemon/history/segment.h"

struct directory {
    char *path;
    int fd;
    int heartbeat_fd;
    struct stat at_start;
    struct timespec modified; /* as directory_take_change() last saw it */
};

/* Creates and locks it. A full disk is no failure. */
struct directory *directory_open(const char *path, GError **error);
/* The same for whatever its path names now, under the same `fd`. Refuses a directory that a user
 * controls who did not control the first. */
bool directory_reopen(struct directory *directory, GError **error);
void directory_free(struct directory *directory);

/* False once it has been removed, renamed or mounted over. */
bool directory_is_at_its_path(const struct directory *directory);
bool directory_has_lost_heartbeat(const struct directory *directory);
/* Whether a file was added, removed or renamed since the last call. */
bool directory_take_change(struct directory *directory);

/* `segments` holds those that are in memory, if any. Puts the directory's own before them, in
 * order, and ends any that a crash left open. Returns the last sequence number that was ever used.
 */
uint64_t directory_load(struct directory *directory, GPtrArray *segments);

void directory_write_heartbeat(struct directory *directory, const struct segment *segment);

/* The size of its file system; 0 when unknown. */
uint64_t directory_capacity_bytes(const struct directory *directory);
