/* The blocking work on a module's file, for a thread. A task shares nothing with the loop. */
#pragma once

#include "daemon/modules/files/content.h"
#include "daemon/modules/files/file-identity.h"
#include "daemon/modules/files/opened-file.h"

struct file_task {
    char *path;
    struct file_identity identity;
    bool has_build_id;
    uint32_t first_uid;            /* the first user to run the file */
    struct file_mapper mappers[2]; /* to look through, when there is no path fd */
    int path_fd;                   /* on our own root, or -1 */

    /* For file_task_keep(). */
    struct found_file found; /* the file, if it has been found already; else its path fd is -1 */
    GArray *ranges;          /* to copy, or NULL */
    bool copies_own_root;    /* even a file that can be pinned */
    bool needs_mapping;      /* it copies only while a process maps the file */

    int copy_fd;
    struct file_trust copy_trust;
    bool is_slow; /* the copy took too long */
    struct opened_file opened;
    int found_mapper; /* the index of the one through which the file was found, or -1 */
};

struct file_task *file_task_new(const char *path, const struct file_identity *identity);
void file_task_free(void *data);

/* Sets `path_fd` if the file can be reached on our own root, and `copy_fd` otherwise. */
void file_task_keep(void *data);
/* Sets `opened`, from `copy_fd` or `path_fd` if there is one, or else by borrowing the file. */
void file_task_open(void *data);
