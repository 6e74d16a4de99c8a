/* Holds a module's file by a path fd or a copy, and opens it for workers. file-module.h defines the
 * terms, and declares the functions that other folders call. */
#pragma once

#include "daemon/modules/files/file-module-private.h"

struct file_modules {
    struct module_set *set;
    struct blocking_pool *pool;
    struct copy_cache *copies;
    GHashTable *known; /* a set of struct file_module */
    GQueue open_files; /* files with descriptors, least recently used first */
    size_t descriptors;
    size_t descriptors_max;
    int64_t next_check_ns;
};

/* The key includes the user, because a path can lead through that user's own stuck mount. */
uint64_t file_queue_key(const struct file_module *file);
/* Updates the count of descriptors, and marks the file as the most recently used. */
void file_count_descriptors(struct file_module *file);
/* Closes the least recently used files. They are found again when they are needed. */
void file_limit_descriptors(struct file_modules *files);
void file_close_copies(struct file_module *file);
void file_evict_copies(void *owner);
void file_close_path_fd(struct file_module *file);
/* Starts a job to keep the file, unless one is running or it is too soon. If it starts one, it
 * takes ownership of the path fd in `found`, which may be NULL. So may `relative`, another
 * module of the same file, whose copy is used if it is whole: the file's mount may be gone. */
void file_keep(struct file_module *file, struct found_file *found,
               const struct file_module *relative);
void file_close_if_deleted(struct file_module *file);
