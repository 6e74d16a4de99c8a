/* Who started whom, and when. A stream has many entries for a process, and tells its events again
 * and again; here each process has one life. */
#pragma once

#include "client/model/view.h"

/* Moments are 0 when unknown. Names are raw bytes, which live as long as the profile. */
struct process_exec {
    const char *name;
    int64_t time_ns;
};

/* A file that several of a process's programs had is told of the last of them. */
struct process_library {
    const char *path;
    int64_t loaded_ns; /* unknown when it was inherited, or there before profd looked */
    int64_t first_sample_ns;
    bool is_late; /* it came well after its program had started: a plugin, say */
};

struct process {
    uint32_t pid;
    const char *name; /* its last */
    int64_t start_ns;
    int64_t end_ns;
    struct process *parent; /* or NULL */
    GArray *execs;          /* struct process_exec, by time */
    GArray *libraries;      /* struct process_library, by load */
    bool is_chosen;         /* by the filters, and not listed merely as an ancestor */
    /* What the filters let through. */
    int64_t cpu_ns;
    int64_t off_cpu_ns;

    /* Its place in `family`. */
    uint32_t depth;
    struct process *first_child;
    struct process *next_sibling; /* by start */

    /* private */
    uint32_t first_entry;
    bool is_listed;
};

struct process_tree {
    /* struct process, depth first: the processes that the view is about, and all their ancestors.
     */
    GPtrArray *listed;

    /* private */
    GPtrArray *processes;
    struct process **by_entry;
};

/* Borrows the view's profile. */
struct process_tree *process_tree_new(const struct view *view);
void process_tree_free(struct process_tree *process_tree);
DEFINE_SCOPED(process_tree, process_tree_free)

/* The life of one of the dictionary's processes. Id 0 has one with no name. */
const struct process *process_tree_find(const struct process_tree *process_tree, uint32_t process);
