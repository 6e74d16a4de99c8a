/*
 * The modules that are files, and how workers get at their bytes.
 *
 * The daemon "keeps" a file in one of two ways. For a file on its own root (see own-root.h), it
 * holds a path fd. Any other file, or a deleted one, must not stay open, so it is copied into
 * memory: whole if it is small, and otherwise only the parts that a worker has listed.
 *
 * If a part is needed and has no copy, the file is "borrowed": it is found again through a process
 * that maps it, and closed after one request to a worker.
 *
 * When a module gets a new debug file, it is "renewed": an empty module takes its place for later
 * samples. The old one stays as it is, since pending samples and lookups point into its cache.
 */
#pragma once

#include "daemon/modules/files/debug-files.h"
#include "daemon/modules/files/file-identity.h"
#include "daemon/modules/module-set.h"

struct file_modules *file_modules_new(struct module_set *set, struct blocking_pool *pool,
                                      struct copy_cache *copies);
/* The modules must have been freed first. */
void file_modules_free(struct file_modules *files);

/* The result of inspecting a mapped file (see file-table.h). */
struct inspected_file {
    struct file_identity identity;
    /* The path fd is -1 unless the file is new and on another mount. Such a path fd is passed on so
     * that the file can be copied even if its container ends meanwhile. */
    struct found_file found;
    int own_root_path_fd; /* -1 if the file is not on the own root */
    bool has_own_root;    /* the process shares the daemon's root, so debug files stay in reach */
};

/* Returns a new reference, or NULL if the user has no room for another module. Takes ownership of
 * the path fds in `inspected` that the module needs. */
struct module *file_modules_add(struct file_modules *files, const struct mapped_file *mapping,
                                struct inspected_file *inspected);
/* Returns a new reference. */
struct module *file_modules_add_vdso(struct file_modules *files);

/* Closes files that have been deleted, and schedules the checks for new debug files. */
void file_modules_sweep(struct file_modules *files, int64_t now_ns);
void file_modules_recheck_debug_files(struct file_modules *files);

/* True if `mapper`, which maps the module's inode, is known to have mapped the same content. This
 * is checked through the module's path fd, so without one the result is false. */
bool file_module_matches(const struct module *module, const struct file_mapper *mapper);
/* Notes that `mapper` has just run code of the module, so the file can probably be found through
 * it. */
void file_module_note_mapper(struct module *module, const struct file_mapper *mapper);
/* Like file_module_note_mapper(), for a sample's frame. Returns the module that the frame belongs
 * to, which is not a new reference, or NULL if the sample must wait. */
struct module *file_module_identify(struct module *module, const struct file_mapper *mapper);
/* Returns how long a request for `need` may be delayed, given that the file's mount may
 * disappear. */
unsigned file_module_delay_limit_ms(const struct module *module, enum need need);

/* Opens the module's file for a worker, and calls `done` later, from the event loop. The caller
 * holds a reference to `module` until then. Source lines are slow to read, so no file is borrowed
 * for them. */
void file_module_open(struct module *module, enum need need, file_opened *done, void *context);
void file_module_open_debug(struct module *module, enum need need,
                            const Profd__WorkerDebugQuery *query, file_opened *done, void *context);
/* Closes a descriptor from either function above in the blocking pool, and sets *fd to -1. */
void file_module_close(struct module *module, int *fd);

/* True if the file or one of its debug files may have been written to since it was opened. A
 * borrowed file must still be open. */
bool file_module_has_changed(struct module *module, const struct opened_file *opened);
/* Call it for each worker reply about the module. The reply may list the ranges that are worth
 * copying. */
void file_module_note_reply(struct module *module, const Profd__WorkerReply *reply);
