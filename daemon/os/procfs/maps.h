/* Reads /proc/PID/maps, which lists a process's mappings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Just above the kernel's default limit on a process's mappings. */
#define PROCFS_MAPPINGS_MAX 65536

struct procfs_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    bool is_executable;
    bool is_shared;
    char *path;
    /* A mapping of another file, whose code this mapping may be a copy of; or NULL. */
    struct procfs_mapping *neighbour;
};

/* Parses one line. The mapping's path points into `line`, which is cut off at the path's end. */
bool procfs_parse_mapping(char *line, struct procfs_mapping *mapping);

/* May block. Returns an array of struct procfs_mapping, which owns the paths and neighbours: the
 * executable mappings, lowest first. It is empty unless `tid` is a live thread of the process. */
GArray *procfs_read_executable_mappings(uint32_t pid, uint32_t tid);

/* May block. Finds the mapping that holds `address`, and sets its path to NULL. A `tid` of 0 means
 * the daemon. */
bool procfs_find_mapping(uint32_t tid, uint64_t address, struct procfs_mapping *mapping);
