/* Opens a process's memory for a worker. The daemon never reads it. */
#pragma once

#include "daemon/os/blocking-pool.h"
#include "daemon/process/identity.h"

/* It is the data of a `memory_file_job`. */
struct memory_file {
    uint32_t pid;
    uint32_t uid;
    int64_t start_ns;
    char name[CAPTURE_NAME_BYTES];

    int fd;            /* -1 if the process has ended or changed, or its memory was refused */
    bool is_forbidden; /* by a security module, or because the process is not dumpable */
    uint64_t file_id;  /* of the process's scripts: see chunk.proto */
};

/* Calls `finish` with the struct memory_file, whose `fd` it may take. */
#define MEMORY_FILE_JOB(finish_function)                                                \
    {                                                                                   \
        .run = memory_file_open, .finish = (finish_function), .free = memory_file_free, \
        .limit_s = 2                                                                    \
    }

struct memory_file *memory_file_new(const struct identity *identity);
/* May block. */
void memory_file_open(void *data);
void memory_file_free(void *file);
