/* Reads a file whose path another user chose, but only if that user could read it too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define GUARDED_TIMEOUT_S 3

struct guarded_read {
    const char *path;
    const char *beneath; /* the resolved path must be inside this folder; or NULL */
    /* uint32_t: the uids that must all have read access. UID_UNKNOWN means everyone. */
    GArray *readers;
    size_t max_bytes;
    /* If `processes` is not NULL, the path is a script's and is resolved as its process would, but
     * never outside the folder that script_root_open() finds with these two. */
    GArray *processes;
    uint64_t file_id;
    bool refuses_link;          /* the path's last component must not be a symbolic link */
    GHashTable *avoided_mounts; /* from fuse_mounts_list(), or NULL */
};

struct file_times {
    int64_t modified_ns; /* the mtime, which a copy may keep */
    /* The latest ctime of the file and of the symbolic links that the path names. No copy keeps a
     * ctime, and a release is often replaced by changing a link. */
    int64_t changed_ns;
};

/* Returns the content of an ordinary file, and sets its times. An error's code is ENOENT if the
 * file does not exist, and ETIMEDOUT if its file system hangs. It is ESRCH if none of
 * `processes` leads to the file. Error messages omit the path. */
GBytes *guarded_file_read(const struct guarded_read *request, struct file_times *times,
                          GError **error);

/* Like guarded_file_read(), but returns a descriptor to read from, or -1. Ignores `max_bytes`. */
int guarded_file_open(const struct guarded_read *request, struct stat *status, GError **error);
