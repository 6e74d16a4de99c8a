/* Turns the cgroup ids that BPF reports into paths. This works even after the process has ended. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "daemon/os/procfs/process.h"

struct cgroup_paths *cgroup_paths_new(enum cgroup_version version);
void cgroup_paths_free(struct cgroup_paths *paths);

/* Returns an interned string that is valid until the next call, or NULL if the cgroup is gone. */
GRefString *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id);
