/*
 * The daemon's record of the files that one worker has open, and of the files that the worker must
 * be told to close.
 */
#pragma once

#include <glib.h>

#include "daemon/modules/files/opened-file.h"

struct loaded_file {
    uint64_t id;               /* the module's id */
    struct opened_file opened; /* without the descriptor */
    int64_t used_ns;
    int64_t cost_ns; /* the CPU time of the slowest request about the file */
};

struct loaded_files {
    GHashTable *by_id;
    GArray *closing; /* the ids that the next request tells the worker to close */
};

void loaded_files_init(struct loaded_files *files);
void loaded_files_clear(struct loaded_files *files);
/* Empties both lists. Call it when the worker has stopped. */
void loaded_files_reset(struct loaded_files *files);

struct loaded_file *loaded_files_find(const struct loaded_files *files, uint64_t id);
/* If the worker has too many files open, this closes the least recently used one. */
void loaded_files_add(struct loaded_files *files, uint64_t id, struct opened_file opened);
void loaded_files_close(struct loaded_files *files, uint64_t id);
/* Closes the files that have been idle for long. A large worker's files are closed sooner. */
void loaded_files_sweep(struct loaded_files *files, int64_t now_ns, size_t worker_bytes);
