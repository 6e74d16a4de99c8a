/* A script's path is as its process saw it: perhaps in a container, or relative to a working
 * directory. The module's `file_id` says whose files those are; chunk.proto has the rule. This
 * finds the same files again, so that a container's path never leads to the host's file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct script_process {
    uint32_t pid;
    int64_t start_ns; /* Unix time */
};

/* True if the path leads to the script's file in this process too. `is_this_boot` says whether the
 * script ran since this machine started. */
bool script_root_is_ours(const char *path, uint64_t file_id, bool is_this_boot);

/* Returns an O_PATH descriptor of the folder that `path` starts from, taken from one of `processes`
 * (struct script_process) that still runs and still has that folder. Returns -1 if there is none.
 * This can block on the folder's file system. */
int script_root_open(const char *path, uint64_t file_id, const GArray *processes);
