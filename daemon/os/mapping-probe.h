/*
 * On overlayfs and btrfs, stat and mappings give different numbers for one file. The only way to
 * compare the two is to map the file and see what the kernel calls that mapping.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct listed_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t device;
    uint64_t inode;
};

/* The mapping around `address` in a /proc/PID/maps file. */
bool mapping_probe_find(const char *maps_path, uint64_t address, struct listed_mapping *mapping);

/* Whether a mapping of `fd` is reported with these numbers. Reads none of the file. May block. */
bool mapping_probe_matches(int fd, uint64_t device, uint64_t inode);
