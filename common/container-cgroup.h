/* Finds a container in a cgroup's path, by the names that container runtimes give their cgroups. */
#pragma once

#include <stddef.h>

struct cgroup_container {
    char *id;          /* see container-id.h; NULL outside containers. The caller frees it. */
    unsigned depth;    /* 1, and one more for each container around it */
    size_t path_bytes; /* the length of the path of the container's own cgroup */
};

/* Returns the innermost container that holds the cgroup. Any user can choose parts of `path`. */
struct cgroup_container cgroup_container_find(const char *path);
