/* A process's /tmp/perf-PID.map, in a folder where anyone can put anything. The map is open only
 * while it is read, so that it keeps neither a mount nor a deleted file alive. */
#pragma once

#include <stdbool.h>

#include "daemon/os/path-fd.h"
#include "daemon/runtimes/perf-map/perf-map.h"

/* What it takes to find the map, also after the process has gone. */
struct map_file {
    uint32_t pid;
    int64_t seen_ns; /* since boot: a process that started later is another one */

    bool is_known; /* whether the rest is */
    uint32_t inner_pid;
    uint32_t parent_pid;
    uint32_t uid;
    int64_t started_ns;
    struct file_version folder; /* its /tmp */
    /* A path fd on our own root that outlives a container's mounts, or -1: its /tmp, or with
     * `is_layer`, the layer of its overlay that gets new files. */
    int own_root_fd;
    bool is_layer;
    int watch; /* of its /tmp, if nothing else leads there once it has gone; else 0 or less */
    struct file_version version; /* the map's when it was last found; zeros if it was not */
    int writer_fd;               /* the process's own descriptor of a map that has been deleted */
};

/* Learns what is new about the process, and returns a path fd of its map, or -1. `watch_fd` is from
 * map_watch_descriptor(). May block. */
int map_file_find(struct map_file *map, int watch_fd);

/* May block. Stops early when it has run for too long, and then names nothing. */
void map_file_scan(int path_fd, struct perf_map_match *matches, size_t count);
