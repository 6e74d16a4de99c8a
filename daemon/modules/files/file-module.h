/*
 * The modules that are files, and how their bytes stay within a worker's reach.
 *
 * A file on our own root mount is pinned. Any other, or a deleted one, must not stay open: it is
 * copied into memory, whole if it is small, or else the parts that a worker has listed. For a part
 * that has no copy, the file is borrowed: found again through a process that uses it, and closed
 * after one question.
 */
#pragma once

#include "daemon/modules/files/debug-files.h"
#include "daemon/modules/files/file-identity.h"
#include "daemon/modules/module-set.h"

struct file_modules *file_modules_new(struct module_set *set, struct blocking_pool *pool,
                                      struct copy_cache *copies);
/* After its modules. */
void file_modules_free(struct file_modules *files);

/* What looking for a mapped file has found. */
struct inspected_file {
    struct file_identity identity;
    /* Its path fd is -1 unless the file is new and on another mount. That one is handed on so that
     * the file is copied even if its container ends meanwhile. */
    struct found_file found;
    int own_root_path_fd; /* -1 when it has none */
    bool has_own_root;    /* its process has, so that its debug files stay within reach */
};

/* Each returns a new reference. This one takes the path fds that the module needs, and gives NULL
 * when the user has no room for another. */
struct module *file_modules_add(struct file_modules *files, const struct mapped_file *mapping,
                                struct inspected_file *inspected);
struct module *file_modules_add_vdso(struct file_modules *files);

/* Lets go of deleted files. */
void file_modules_sweep(struct file_modules *files, int64_t now_ns);

/* Whether its path fd shows that a mapping of its inode, made by `user`, is of this content. */
bool file_module_matches(const struct module *module, const struct file_mapper *mapper);
/* `user` has run new code of it, so the file can probably be reached through that process. */
void file_module_note_mapper(struct module *module, const struct file_mapper *mapper);
/* How long a question of `need` may wait, given that the file's mount may go. */
unsigned file_module_delay_limit_ms(const struct module *module, enum need need);

/* The caller holds `module` until `done` is called, which is later, from the loop. Lines are read
 * slowly, so nothing is borrowed for them. */
void file_module_open(struct module *module, enum need need, file_opened *done, void *context);
void file_module_open_debug(struct module *module, enum need need,
                            const Profd__WorkerDebugQuery *query, file_opened *done, void *context);
/* Closes what those gave, off the loop, and sets *fd to -1. */
void file_module_close(struct module *module, int *fd);

/* Whether the file may have been written to since it was opened. A borrowed one is still open. */
bool file_module_has_changed(const struct module *module, const struct opened_file *opened);
/* A worker has answered about it, and may have listed the ranges that are worth a copy. */
void file_module_note_reply(struct module *module, const Profd__WorkerReply *reply);
