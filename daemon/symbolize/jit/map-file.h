/* A process's /tmp/perf-PID.map, in a folder where anyone can put anything. */
#pragma once

#include <stdbool.h>

#include "daemon/symbolize/files/pin.h"
#include "daemon/symbolize/jit/perf-map.h"

/* What it takes to read the map after the process has gone. */
struct map_file {
    uint32_t pid;
    int64_t seen_ns; /* since boot: a process that started later is another one */

    bool is_known; /* whether the rest is */
    uint32_t inner_pid;
    uint32_t uid;
    int64_t started_ns;
    int folder_fd;           /* a pin, which outlives a container's mounts; -1 when it is ours */
    int pin_fd;              /* of the map, once there has been one */
    struct file_stamp stamp; /* the map's, at the last refresh */
};

/* Learns what is new about the process and its map. May block. */
void map_file_refresh(struct map_file *map);

/* Since the last refresh. */
bool map_file_has_changed(const struct map_file *map);

/* May block. Stops early when it has run for too long, and then names nothing. */
void map_file_scan(const struct map_file *map, struct perf_map_match *matches, size_t count);
