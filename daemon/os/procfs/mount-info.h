/* One line of /proc/PID/mountinfo. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/scoped.h"

struct mount_info {
    uint64_t device; /* of its file system, as mappings give it */
    char *root;      /* the folder of the file system that is mounted */
    char *point;     /* where, as the process sees it */
    /* An overlay's folders, as its mounter named them: the upper one first, if it has one. */
    GPtrArray *layers;
};

/* The mount that `path_fd` is on, as `task` sees it, or we do for 0. NULL if that is not listed. */
struct mount_info *mount_info_find(uint32_t task, int path_fd);
/* NULL when the line is malformed. */
struct mount_info *mount_info_parse(const char *line);
void mount_info_free(struct mount_info *mount);
DEFINE_SCOPED(mount_info, mount_info_free)

/* Where the process's `path` lies in each layer, or NULL if it is not under the mount point. */
char *mount_info_inner_path(const struct mount_info *mount, const char *path);
