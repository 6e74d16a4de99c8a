/*
 * On overlayfs and btrfs, stat() and the list of mappings give different device and inode numbers
 * for one file. The only way to match the two is to map the file and see which numbers the kernel
 * reports for that mapping.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* True if a mapping of `fd` is reported with these numbers. Reads none of the file. May block. */
bool mapping_probe_matches(int fd, uint64_t device, uint64_t inode);
