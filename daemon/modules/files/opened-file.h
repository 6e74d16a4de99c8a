/* The outcome of opening a module's file, or one of its debug files, for a worker. */
#pragma once

#include "daemon/modules/file-trust.h"
#include "daemon/os/path-fd.h"

/* Opening takes longer than this only on a file system that has stopped answering. */
#define OPEN_LIMIT_S 2

enum open_outcome {
    OPEN_MISSING,   /* the file cannot be found, or has changed */
    OPEN_STUCK,     /* the file system does not answer */
    OPEN_TOO_LARGE, /* too large to copy, and borrowing was not allowed */
    OPEN_ON_OWN_ROOT,
    OPEN_COPY,
    OPEN_BORROWED, /* on another mount, so it must be closed after one request */
};

struct opened_file {
    enum open_outcome outcome;
    int fd; /* -1 for the first three outcomes */
    struct file_version version;
    struct file_trust trust; /* for a copy, the trust of the original file */
};

/* Takes ownership of the descriptor. */
typedef void file_opened(void *context, struct opened_file opened);
