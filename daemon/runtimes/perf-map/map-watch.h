/*
 * Tells when a perf map has been written in a folder that may go with its process. Java writes its
 * map as it exits. An inotify watch, unlike a descriptor, keeps no mount alive.
 */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* `watch` is what map_watch_add() gave, and `pid` is in the map's name. */
typedef void map_written(void *context, int watch, uint32_t pid);

struct map_watch *map_watch_new(sd_event *loop, map_written *written, void *context);
void map_watch_free(struct map_watch *watches);

/* A new descriptor for map_watch_add(), or -1 when inotify is not to be had. */
int map_watch_descriptor(const struct map_watch *watches);
/* Returns the folder's watch, which is the same each time, or -1. For any thread; may block. */
int map_watch_add(int descriptor, int folder_fd);
void map_watch_remove(struct map_watch *watches, int watch);

/* Call about once a second: busy folders may wake the loop only so often between two calls. */
void map_watch_sweep(struct map_watch *watches);
