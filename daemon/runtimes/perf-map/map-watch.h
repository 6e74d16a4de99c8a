/*
 * Reports when a perf map is written in a directory that may disappear with its process, such as a
 * container's /tmp. Java writes its map as it exits, so the map must be read at once. This uses
 * inotify, because a watch, unlike an open descriptor, does not keep a mount busy.
 */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* `watch` is the result of map_watch_add(), and `pid` is the number in the map's file name. */
typedef void map_written(void *context, int watch, uint32_t pid);

struct map_watch *map_watch_new(sd_event *loop, map_written *written, void *context);
void map_watch_free(struct map_watch *watches);

/* Returns a new descriptor for map_watch_add(), or -1 if inotify is not available. */
int map_watch_descriptor(const struct map_watch *watches);
/* Returns the directory's watch, or -1. Adding a directory again returns the same watch. Any thread
 * may call this function, and it may block. */
int map_watch_add(int descriptor, int folder_fd);
void map_watch_remove(struct map_watch *watches, int watch);

/* Resets the rate limit on wake-ups of the event loop by busy directories. Call it about once a
 * second. */
void map_watch_sweep(struct map_watch *watches);
