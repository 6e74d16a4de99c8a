/* A process's /tmp/perf-PID.map, in a folder where anyone can put anything. All may block. */
#pragma once

#include <stdbool.h>

#include "daemon/symbolize/jit/perf-map.h"

/* What it takes to read the map after the process has gone. */
struct map_file {
    uint32_t pid;
    int64_t seen_ns; /* since boot: a process that started later is another one */

    bool is_known; /* whether the rest is */
    uint32_t inner_pid;
    uint32_t uid;
    int64_t started_ns;
    int root_fd; /* a pin; -1 when it is ours */
    int pin_fd;  /* of the map, once there has been one */
};

/* Learns what is new about the process and its map. */
void map_file_refresh(struct map_file *map);

/* Stops early when it has run for too long, and then names nothing. */
void map_file_scan(const struct map_file *map, struct perf_map_match *matches, size_t count);
