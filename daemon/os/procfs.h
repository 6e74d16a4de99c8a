/* Reads /proc, for what happened while the rings were not there to tell it. */
#pragma once

#include <glib.h>

#include "daemon/capture/kernel-event.h"

/* Just above the kernel's default limit on a process's mappings. */
#define PROC_MAPPINGS_MAX 65536

struct proc_process {
    struct capture_task task; /* of its main thread, without cgroup and exec ids */
    GRefString *cgroup;       /* interned, or NULL */
    uint32_t parent_pid;
    /* False while an exec of one of its user's processes is stuck. Then `task.start_ns` is only the
     * time of the reading, and `task.nested` is empty. */
    bool has_start;
};

struct proc_thread {
    uint32_t tid;
    char name[CAPTURE_NAME_BYTES];
};

/* Whether /proc counts PIDs as we do. */
bool proc_is_ours(void);

/* uint32_t, for every process. */
GArray *proc_list(void);

/* False when there is no such process. `pid` may be that of any of its threads. */
bool proc_read_process(uint32_t pid, struct proc_process *process);
void proc_process_clear(struct proc_process *process);

/* Its ids, owner and whether it is dumpable. It is cheaper than the above. */
bool proc_read_owner(uint32_t pid, struct capture_task *task);

/* The inode of its PID namespace, or 0 for ours. False when it has gone, or is in another
 * namespace while an exec of one of its user's processes is stuck. */
bool proc_read_pid_namespace(uint32_t pid, uint32_t *pid_namespace);

/* struct proc_thread, for those that have not begun to exit. */
GArray *proc_read_threads(uint32_t pid);

/* A thread's ids in the PID namespaces below ours. False when it has gone. */
bool proc_read_nested_tids(uint32_t pid, uint32_t tid, uint32_t nested_tids[CAPTURE_NESTED_MAX]);

/* struct observed_mapping: the executable ones, lowest first. `tid` is a live thread. May block. */
GArray *proc_read_mappings(uint32_t pid, uint32_t tid);
