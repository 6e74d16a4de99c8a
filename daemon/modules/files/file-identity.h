/* What tells one content of a file from another, without reading all of it. */
#pragma once

#include "daemon/modules/files/mapped-file.h"

struct file_identity {
    struct file_version version;
    uint64_t fingerprint;
    uint64_t file_system; /* its magic number */
};

/* False when it cannot be read, or is being written. May block. */
bool file_identity_read(const struct found_file *found, struct file_identity *identity);

/* Whether its version may have another device and still be the same file. Each container has an
 * overlay of its own, with a new device, over the same layers. */
bool file_identity_is_on_overlay(const struct file_identity *identity);

/* Whether it was modified minutes ago, as a product of a build is, and may soon be again. */
bool file_identity_is_fresh(const struct file_identity *identity);

/* Opens `path_fd` for reading if it has that content, or returns -1. May block. */
int file_identity_open(const struct file_identity *identity, int path_fd, bool has_build_id,
                       struct file_version *version);

/* A hash that is the same for an unchanged file in every run of the daemon. */
uint64_t file_identity_hash(const struct file_identity *identity);
