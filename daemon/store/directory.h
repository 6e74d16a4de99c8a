/*
 * The state directory: its lock, the segments found in it, and the heartbeat. That is one line,
 * overwritten in place, which says how far the open segment has come: an idle machine adds nothing
 * to history, yet the next start knows when this run stopped.
 */
#pragma once

#include "daemon/store/segment.h"

struct directory {
    int fd;
    int heartbeat_fd;
};

/* Creates and locks it. A full disk is no failure. */
struct directory *directory_open(const char *path, GError **error);
void directory_free(struct directory *directory);

/* Adds its segments to `segments` in order, ending any that a crash left open. Returns the last
 * sequence number that was ever used. */
uint64_t directory_load(struct directory *directory, GPtrArray *segments);

void directory_beat(struct directory *directory, const struct segment *segment);

/* The size of its file system; 0 when unknown. */
uint64_t directory_capacity_bytes(const struct directory *directory);
