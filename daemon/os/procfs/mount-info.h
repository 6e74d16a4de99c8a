/* Reads /proc/PID/mountinfo, which has a line for each mount that a process sees. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/scoped.h"

struct mount_info {
    uint64_t device; /* the file system's, as mappings report it */
    char *root;      /* the folder of the file system that is mounted */
    char *point;     /* the mount point, as the process sees it */
    /* For an overlay, the paths of its layers as given to mount(). An upper layer comes first. */
    GPtrArray *layers;
};

/* Returns the mount that `path_fd` is on, as the thread `task` sees it, or NULL if the mount is not
 * listed. A `task` of 0 means the daemon. */
struct mount_info *mount_info_find(uint32_t task, int path_fd);
/* Returns NULL if the line is malformed. */
struct mount_info *mount_info_parse(const char *line);
void mount_info_free(struct mount_info *mount);
DEFINE_SCOPED(mount_info, mount_info_free)

/* Converts a path as the process sees it to a path inside the mounted file system, or inside each
 * of its layers. Returns NULL if `path` is not under the mount point. */
char *mount_info_inner_path(const struct mount_info *mount, const char *path);
