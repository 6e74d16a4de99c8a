/*
 * Decides which files may share a worker process. A malicious file can take a worker over, and then
 * return the bytes of any other file of that worker as its own names. So a worker that gets a
 * private file may, in its whole life, get only system files and files of the same origin.
 * docs/security.md has the full rule.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An origin says who could have chosen a file's bytes. Files with equal origins are controlled by
 * the same users. */
struct file_origin {
    uint32_t owner_uid;
    /* The rest matter only if the owner could be forged, or other users can write to the file. */
    uint32_t runner_uid; /* of the process that led us to the file; otherwise `owner_uid` again */
    uint64_t device;
    uint64_t writers; /* who else may write: 0 for nobody, or an id of the group or of the file */
};

enum origin_count {
    ORIGINS_NONE, /* only system files: root controls them, and anyone may read them */
    ORIGINS_ONE,
    ORIGINS_MANY,
};

/* Describes one file, or a set of files. All zeros describes system files, or the empty set. */
struct file_trust {
    enum origin_count origin_count;
    struct file_origin origin; /* with ORIGINS_ONE */
    bool has_private_file;
};

/* Describes the program that a file is, or that the file is a debug file of. */
struct program_use {
    uint32_t runner_uid;     /* of the process that runs the program */
    uint32_t mode;           /* the program's */
    bool is_on_other_device; /* the file is a debug file, and the program is on another device */
};

/* Examines the open file `fd`. When in doubt, the file counts as private. May block. */
struct file_trust file_trust_examine(int fd, struct program_use use);

/* Describes the union of two sets of files. */
struct file_trust file_trust_merge(struct file_trust a, struct file_trust b);
/* Whether one worker process may be given all files of both sets. */
bool file_trust_may_share(struct file_trust a, struct file_trust b);
bool file_trust_equal(struct file_trust a, struct file_trust b);
