/* Tells one content of a file from another, without reading the whole file. */
#pragma once

#include "daemon/modules/files/mapped-file.h"

struct file_identity {
    struct file_version version;
    uint64_t fingerprint;
    uint64_t file_system; /* the file system's magic number */
};

/* Returns false if the file cannot be read, or is being written. May block. */
bool file_identity_read(const struct found_file *found, struct file_identity *identity);

/* On an overlay, the same file can appear with different devices, because each container has its
 * own overlay over the same layers. */
bool file_identity_is_on_overlay(const struct file_identity *identity);

/* A file is fresh if it was modified in the last ten minutes. It is probably the output of a build,
 * and may soon change again. */
bool file_identity_is_fresh(const struct file_identity *identity);

/* Opens `path_fd` for reading if its content matches `identity`, or returns -1. May block. */
int file_identity_open(const struct file_identity *identity, int path_fd, bool has_build_id,
                       struct file_version *version);

/* Returns a hash that is the same for an unchanged file in every run of the daemon. */
uint64_t file_identity_hash(const struct file_identity *identity);
