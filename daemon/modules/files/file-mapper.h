/* A process that maps a file, and so a way to reach the file without holding it open. */
#pragma once

#include "daemon/process/identity.h"

#define FILE_MAPPER_TASKS 8

struct file_mapper {
    uint64_t start; /* of the mapping, for /proc/PID/map_files */
    uint64_t end;
    int64_t mapped_ns; /* since boot; 0 when it was found in /proc/PID/maps */
    uint32_t uid;      /* the process's, or UID_UNKNOWN */
    /* A thread that was alive, since the main one may have exited; the process; then its ancestors,
     * which often outlive it in the same container. Unused entries are 0. */
    uint32_t tasks[FILE_MAPPER_TASKS];
};

enum {
    FILE_MAPPER_THREAD,
    FILE_MAPPER_PROCESS,
    FILE_MAPPER_PARENT,
};

/* Describes the thread `tid` of a process that mapped the file between the two addresses. */
struct file_mapper file_mapper_of(const struct identity *identity, uint32_t tid, uint64_t start,
                                  uint64_t end, int64_t mapped_ns);
