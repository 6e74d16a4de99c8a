/*
 * The blocking work on a module's file, which runs in the blocking pool. A task shares no data with
 * the event loop.
 */
#pragma once

#include "daemon/modules/files/content.h"
#include "daemon/modules/files/file-identity.h"
#include "daemon/modules/files/opened-file.h"

struct file_task {
    char *path;
    struct file_identity identity;
    bool has_build_id;
    uint32_t first_uid;            /* the first user to run the file */
    struct file_mapper mappers[2]; /* used to find the file if there is no path fd */
    int path_fd;                   /* a path fd on the daemon's own root, or -1 */

    /* The inputs of file_task_keep(). */
    struct found_file found; /* its path fd is -1 unless the file is already found */
    int whole_copy_fd;       /* a copy to copy from, whose trust is `copy_trust`, or -1 */
    GArray *ranges;          /* the ranges to copy, or NULL */
    bool copies_own_root;    /* copy even a file that is on the own root */
    bool needs_mapping;      /* copy only while a process maps the file */

    /* The results. `copy_fd` and `copy_trust` are also inputs of file_task_open(). */
    int copy_fd;
    struct file_trust copy_trust;
    bool is_slow; /* the copy took too long */
    struct opened_file opened;
    int found_mapper; /* the index of the mapper that led to the file, or -1 */
};

struct file_task *file_task_new(const char *path, const struct file_identity *identity);
void file_task_free(void *data);

/* Sets `path_fd` if the file can be reached on the daemon's own root. If it cannot, or with
 * `copies_own_root`, copies `ranges` and sets `copy_fd`. */
void file_task_keep(void *data);
/* Sets `opened`, from `copy_fd` or `path_fd` if there is one, or else by borrowing the file. */
void file_task_open(void *data);
