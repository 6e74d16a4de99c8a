/* Reads a file whose path someone else chose, without lending them our own rights. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define GUARDED_TIMEOUT_S 3

struct guarded_read {
    const char *path;
    const char *beneath; /* a folder that it must really lie in, links resolved; or NULL */
    GArray *readers;     /* uint32_t: users who must all be able to read it. UID_UNKNOWN: anyone. */
    size_t max_bytes;
};

/*
 * The content of a regular file that is stored on a disk, and its mtime. Fails with errno's code:
 * ENOENT when there is none, ETIMEDOUT when its file system hangs. Messages leave out the path.
 */
GBytes *guarded_file_read(const struct guarded_read *request, int64_t *modified_ns, GError **error);
