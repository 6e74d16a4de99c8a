/*
 * On overlayfs and btrfs, stat and mappings give different numbers for one file. The only way to
 * compare the two is to map the file and see what the kernel calls that mapping.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a mapping of `fd` is reported with these numbers. Reads none of the file. May block. */
bool mapping_probe_matches(int fd, uint64_t device, uint64_t inode);
