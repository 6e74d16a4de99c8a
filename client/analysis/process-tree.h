/* The tree of processes, with their start and end times, execs and libraries. A stream has many
 * dictionary entries for one process, and repeats its events. Here each process appears once. */
#pragma once

#include "client/model/view.h"

/* In this file, a time is 0 if unknown. Names are raw bytes, and live as long as the profile. */
struct process_exec {
    const char *name;
    const char *label;
    int64_t time_ns;
};

/* If a process had the same library before and after an exec, only the last use is recorded. */
struct process_library {
    const char *path;
    int64_t loaded_ns; /* 0 if inherited, or loaded before profd saw the process */
    int64_t first_sample_ns;
    bool is_late; /* loaded well after the program started, as a plugin is */
};

struct process {
    uint32_t pid; /* 0 for a pool */
    /* A pool stands for many brief processes of thinned history. It has no times or execs, and its
     * libraries are those that were loaded last. */
    bool is_pool;
    uint64_t count; /* 1, or how many of a pool's processes started in the range, which may be 0 */
    uint32_t first_entry; /* dictionary ids */
    uint32_t latest_entry;
    /* These four are the latest ones. */
    const char *name;
    const char *label;     /* the name, if there is nothing to add */
    const char *container; /* as screens show it; NULL outside containers */
    const char *container_id;
    int64_t start_ns;
    int64_t end_ns;
    struct process *parent; /* or NULL */
    GArray *execs;          /* struct process_exec, in time order */
    GArray *libraries;      /* struct process_library, in load order */
    bool is_chosen;         /* false if it is listed only as an ancestor of a selected process */
    /* The times of the samples that the view shows. */
    int64_t cpu_ns;
    int64_t off_cpu_ns;

    /* The process's position in the tree of listed processes. */
    uint32_t depth;
    struct process *first_child;
    struct process *next_sibling; /* siblings are in order of start time, and then pools */

    /* private */
    bool is_listed;
};

struct process_tree {
    /* struct process *, depth first: the selected processes and all of their ancestors. */
    GPtrArray *listed;

    /* private */
    GPtrArray *processes;
    struct process **by_entry;
};

/* Borrows the view's profile. */
struct process_tree *process_tree_new(const struct view *view);
void process_tree_free(struct process_tree *process_tree);
DEFINE_SCOPED(process_tree, process_tree_free)

/* Returns the process for a dictionary process id. Id 0 gives a process with no name. */
const struct process *process_tree_find(const struct process_tree *process_tree, uint32_t process);
