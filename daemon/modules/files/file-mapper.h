/*
 * A mapper is a process that maps a file. Through its folder in /proc, the daemon can find the file
 * again without holding it open.
 */
#pragma once

#include "daemon/process/identity.h"

#define FILE_MAPPER_TASKS 8

struct file_mapper {
    uint64_t start; /* the mapping's addresses, for /proc/PID/map_files */
    uint64_t end;
    int64_t mapped_ns; /* since boot; 0 if the mapping was found in /proc/PID/maps */
    uint32_t uid;      /* the process's owner, or UID_UNKNOWN */
    /* The tasks to try, in order. First comes a thread that was alive, since the main thread may
     * have exited. Then come the process and its ancestors, which often outlive it in the same
     * container. Unused entries are 0. */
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
