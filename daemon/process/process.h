/* One process, as it is at the moment up to which the rings have been read. */
#pragma once

#include "daemon/capture/kernel-event.h"
#include "daemon/os/user-totals.h"
#include "daemon/process/identity.h"
#include "daemon/process/mapping-table.h"
#include "daemon/process/module-factory.h"

#define EXEC_ID_UNKNOWN (-1)

struct library {
    int64_t loaded_ns;    /* 0 if it was loaded before the process or the daemon started */
    int64_t first_run_ns; /* of the first sample that had a frame in it, or 0 */
};

struct process {
    struct identity *identity;
    struct mapping_table *mappings;
    /* Stands in for the module of each mapping of private memory that is older than its fork. */
    struct module *inherited_code;
    /* It has mapped anew over some of that, so its ancestors' maps could misname its children's. */
    bool has_remapped_code;
    struct module *anonymous;  /* its generated code, once it has any */
    GHashTable *threads;       /* the live ones' names, by tid */
    int64_t exec_ns;           /* of its last exec; 0 if we saw none */
    int64_t exit_ns;           /* 0 while it lives */
    int64_t sampled_ns;        /* of its last sample */
    int64_t owner_read_ns;     /* without BPF: when its owner was last read */
    int64_t next_maps_read_ns; /* before which unknown code does not have /proc read again */
    uint32_t recovered_gap;
    int32_t exec_id;     /* of the program that `mappings` are of */
    bool owner_known;    /* since its fork or exec */
    bool lacks_mappings; /* /proc was read for its mappings in vain */
    bool watched;        /* its mappings are kept */

    /* struct library, by path: the files that its program has loaded. NULL until it is sampled. */
    GHashTable *libraries;
    size_t library_bytes;
    /* Rises when its mappings or libraries change in a way that no single mapping event reports. */
    uint32_t mappings_version;

    /* The table's: what its mappings and libraries have been charged, and to whom. */
    struct user_totals *totals;
    size_t charged_bytes;
    uint32_t charged_uid;
};

/* Takes `identity`. It has no threads yet. */
struct process *process_new(struct identity *identity);
struct process *process_fork(const struct process *parent, const struct module_factory *modules,
                             uint32_t pid, const char *name, int64_t time_ns);
void process_free(struct process *process);

void process_forget_mappings(struct process *process);
/* Returns whether the library was added: not if it is known, or the process has too many. */
bool process_add_library(struct process *process, const char *path, int64_t mapped_ns);
void process_forget_libraries(struct process *process);
/* Brings its charge up to date. Mappings that it has from a fork cost nothing until it adds one. */
void process_charge(struct process *process, struct user_totals *totals);
void process_exec(struct process *process, const char *name, int64_t time_ns);
/* With a reference to its module, for a mapping table. */
struct mapping process_describe_mapping(struct process *process,
                                        const struct module_factory *modules,
                                        const struct kernel_event *event);

void process_rename(struct process *process, const char *name, int64_t time_ns);
/* Takes its owner and nested ids from `task`. A NULL `cgroup` changes none. */
void process_set_owner(struct process *process, const struct capture_task *task, GRefString *cgroup,
                       int64_t time_ns);

void process_set_thread(struct process *process, uint32_t tid, const char *name);
/* The process's own name when the thread is unknown. */
const char *process_thread_name(const struct process *process, uint32_t tid);
