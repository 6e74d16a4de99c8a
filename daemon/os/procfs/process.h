/*
 * Reads the files in /proc/PID that describe a process or a thread.
 *
 * Some of these files can block for good. The kernel takes the process's exec_update_lock for
 * `stat`, `ns`, `maps`, `map_files` and the links `root`, `exe` and `fd`, and its mmap lock for
 * `maps` and `map_files`. Any user can hold either lock forever, with a file on a FUSE mount that
 * never answers. `status`, `statm`, `cgroup` and the list of tasks take neither lock.
 *
 * In this folder, a function that is not marked "May block" is safe to call from the event loop.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PROCFS_NAME_BYTES 16
/* Ids are kept for this many PID namespaces below the daemon's, the outermost first. */
#define PROCFS_NESTED_MAX 4

/* The fields of /proc/PID/status. */
struct procfs_status {
    char name[PROCFS_NAME_BYTES];
    bool is_runnable;
    bool is_exiting;
    bool has_memory; /* false for a kernel thread, and late in an exit */
    uint32_t pid;    /* of the process, even in the status of one of its threads */
    uint32_t parent_pid;
    uint32_t real_uid;
    uint32_t effective_uid;
    uint32_t saved_uid;
    uint32_t file_uid; /* the owner of the files that the process creates */
    uint32_t nesting;  /* its PID namespace's depth below the daemon's */
    uint32_t nested_pids[PROCFS_NESTED_MAX];
    uint32_t nested_tids[PROCFS_NESTED_MAX];
    uint32_t innermost_pid; /* the PID that the process itself sees */
};

enum procfs_dumpable {
    PROCFS_NOT_DUMPABLE,
    PROCFS_DUMPABLE,
    PROCFS_DUMPABLE_UNKNOWN, /* the process has no memory, or has ended */
};

/* A process's start time and PID namespaces. They never change, but reading them can block. */
struct procfs_origin {
    int64_t start_ns; /* since boot, rounded down to 10 ms */
    /* The inodes of PID namespaces below the daemon's. Each is 0 if there is none or it cannot be
     * read. */
    uint32_t namespaces[PROCFS_NESTED_MAX];
    uint32_t innermost_namespace;
    uint64_t code_start; /* the addresses of its program's code, which only an exec changes */
    uint64_t code_end;
};

/* cgroup v1 has many hierarchies. That of the controller "pids" stands for them, because systemd
 * and every container runtime use it. */
enum cgroup_version {
    CGROUP_V1,
    CGROUP_V2,
    CGROUP_VERSIONS
};

struct procfs_thread {
    uint32_t tid;
    char name[PROCFS_NAME_BYTES];
};

struct procfs_memory {
    size_t resident_bytes;
    size_t own_bytes; /* resident, and not backed by a file */
};

/* `tid` is any process or thread. Returns false if there is none. */
bool procfs_read_status(uint32_t tid, struct procfs_status *status);
/* Like procfs_read_status(), but returns false unless `tid` is a thread of the process `pid`. */
bool procfs_read_thread_status(uint32_t pid, uint32_t tid, struct procfs_status *status);
/* Tells whether the process's own user may inspect it. `status` must have just been read. */
enum procfs_dumpable procfs_read_dumpable(const struct procfs_status *status);

/* May block. Returns false if there is no such process. `nesting` comes from the status; with 0, no
 * namespace is read. The start time is read last: if it is the expected one, then the PID was not
 * reused during any earlier read. */
bool procfs_read_origin(uint32_t pid, uint32_t nesting, struct procfs_origin *origin);

/* Sets each of `paths` to a new string, or to NULL. */
void procfs_read_cgroups(uint32_t pid, char *paths[CGROUP_VERSIONS]);
/* An array of struct procfs_thread, without the threads that are exiting. */
GArray *procfs_read_threads(uint32_t pid);
/* Zeros if there is no such process. */
struct procfs_memory procfs_read_memory(uint32_t pid);

/* Each returns an array of uint32_t: all PIDs, or one process's file descriptors. */
GArray *procfs_list_processes(void);
GArray *procfs_list_fds(uint32_t pid);

/* May block. The path of a process's open file, or NULL. A `pid` of 0 means the daemon. */
char *procfs_read_fd_path(uint32_t pid, int fd);
/* May block. Each returns a path fd (see path-fd.h), or -1. */
int procfs_open_fd(uint32_t pid, int fd);
int procfs_open_root(uint32_t pid);

/* The path of a file in a process's folder. A `pid` of 0 means the daemon. */
char *procfs_path(uint32_t pid, const char *format, ...) G_GNUC_PRINTF(2, 3);
