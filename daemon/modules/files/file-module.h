/*
 * The binaries that are files, and how their bytes stay within a worker's reach.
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

struct binary_files *binary_files_new(struct binary_set *set, struct background *background,
                                      struct copy_cache *copies);
/* After its binaries. */
void binary_files_free(struct binary_files *files);

/* What looking for a mapped file has found. */
struct file_sighting {
    struct file_identity identity;
    /* Its pin is -1 unless the file is new and on another mount. That one is handed on so that the
     * file is copied even if its container ends meanwhile. */
    struct found_file found;
    int own_root_pin_fd; /* -1 when it has none */
    bool has_own_root;   /* its process has, so that its debug files stay within reach */
};

/* Each returns a new reference. This one takes the pins that the binary needs, and gives NULL when
 * the user has no room for another. */
struct binary *binary_files_add(struct binary_files *files, const struct mapped_file *mapping,
                                struct file_sighting *sighting);
struct binary *binary_files_add_vdso(struct binary_files *files);

/* Lets go of deleted files. */
void binary_files_sweep(struct binary_files *files, int64_t now_ns);

/* Whether its pin shows that a mapping of its inode, made by `user`, is of this content. */
bool binary_file_matches(const struct binary *binary, const struct file_user *user);
/* `user` has run new code of it, so the file can probably be reached through that process. */
void binary_file_note_user(struct binary *binary, const struct file_user *user);
/* How long a question of `need` may wait, given that the file's mount may go. */
unsigned binary_file_delay_limit_ms(const struct binary *binary, enum need need);

/* The caller holds `binary` until `done` is called, which is later, from the loop. Lines are read
 * slowly, so nothing is borrowed for them. */
void binary_file_open(struct binary *binary, enum need need, file_opened *done, void *context);
void binary_file_open_debug(struct binary *binary, enum need need,
                            const Profd__WorkerDebugQuery *query, file_opened *done, void *context);
/* Closes what those gave, off the loop, and sets *fd to -1. */
void binary_file_close(struct binary *binary, int *fd);

/* Whether the file may have been written to since it was opened. A borrowed one is still open. */
bool binary_file_has_changed(const struct binary *binary, const struct opened_file *opened);
/* A worker has answered about it, and may have listed the ranges that are worth a copy. */
void binary_file_note_reply(struct binary *binary, const Profd__WorkerReply *reply);
