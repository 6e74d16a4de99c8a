/* The files that one worker has open, and those that it is yet to be told to close. */
#pragma once

#include <glib.h>

#include "daemon/modules/files/opened-file.h"

struct loaded_file {
    uint64_t id;               /* its module's */
    struct opened_file opened; /* without the descriptor */
    int64_t used_ns;
    int64_t cost_ns; /* of its dearest batch */
};

struct loaded_files {
    GHashTable *by_id;
    GArray *closing; /* ids, for the next request */
};

void loaded_files_init(struct loaded_files *files);
void loaded_files_clear(struct loaded_files *files);
/* The worker has ended. */
void loaded_files_reset(struct loaded_files *files);

struct loaded_file *loaded_files_find(const struct loaded_files *files, uint64_t id);
/* May forget the file that was used longest ago. */
void loaded_files_add(struct loaded_files *files, uint64_t id, struct opened_file opened);
void loaded_files_close(struct loaded_files *files, uint64_t id);
/* Forgets the files that have lain idle: sooner if the worker is large. */
void loaded_files_sweep(struct loaded_files *files, int64_t now_ns, size_t worker_bytes);
