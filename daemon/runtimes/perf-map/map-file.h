/* Finds and reads a process's /tmp/perf-PID.map. Anyone can put anything in that folder, so the
 * file is checked. It is open only while it is read, so that it keeps no mount or deleted file
 * alive. */
#pragma once

#include <stdbool.h>

#include "daemon/os/path-fd.h"
#include "daemon/runtimes/perf-map/perf-map.h"

/* What is needed to find the map, even after the process has ended. */
struct map_file {
    uint32_t pid;
    int64_t seen_ns; /* since boot; a process that started after this has reused the PID */

    bool is_known; /* whether the fields below have been read */
    uint32_t inner_pid;
    uint32_t parent_pid;
    uint32_t uid;
    int64_t started_ns;
    struct file_version folder; /* its /tmp */
    /* A path fd of the process's /tmp or, with `is_layer`, of the upper layer of its overlay root;
     * or -1. It is opened through the daemon's root mount, so it stays valid after a container's
     * mounts are gone. */
    int own_root_fd;
    bool is_layer;
    int watch; /* an inotify watch of its /tmp, if there is no `own_root_fd`; else 0 or less */
    struct file_version version; /* of the map when it was last found, or zeros */
    int writer_fd;               /* the process's own descriptor of a map that has been deleted */
};

/* Updates `map` from /proc, and returns a path fd of the perf map, or -1. `watch_fd` comes from
 * map_watch_descriptor(). May block. */
int map_file_find(struct map_file *map, int watch_fd);

/* Looks the addresses up in the map. If that takes too long, it names none of them. May block. */
void map_file_scan(int path_fd, struct perf_map_match *matches, size_t count);
