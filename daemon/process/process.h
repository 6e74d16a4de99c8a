/* One process, in its state as of the latest kernel event that has been applied. */
#pragma once

#include "daemon/capture/kernel-event.h"
#include "daemon/os/user-totals.h"
#include "daemon/process/containers.h"
#include "daemon/process/identity.h"
#include "daemon/process/label-state.h"
#include "daemon/process/mapping-table.h"
#include "daemon/process/module-factory.h"

#define EXEC_ID_UNKNOWN (-1)

struct library {
    int64_t loaded_ns;    /* 0 if it was loaded before the process or the daemon started */
    int64_t first_run_ns; /* the time of the first sample with a frame in it, or 0 */
};

struct process {
    struct identity *identity;
    struct label_state label;
    struct mapping_table *mappings;
    /* The module that names code in private memory that the process inherited at its fork. */
    struct module *inherited_code;
    /* True if the process has mapped new code over code that it inherited. The inherited perf maps
     * may be stale there, so its children do not use them. */
    bool has_remapped_code;
    struct module *anonymous;  /* the module of its generated code, or NULL */
    GHashTable *threads;       /* tid -> name, for live threads */
    int64_t exec_ns;           /* the time of its last exec, or 0 if none was seen */
    int64_t exit_ns;           /* 0 while the process is alive */
    int64_t sampled_ns;        /* the time of its last sample */
    int64_t owner_read_ns;     /* without BPF: when its owner was last read */
    int64_t next_maps_read_ns; /* the earliest time to read its mappings again */
    uint32_t recovered_gap;    /* the number of the last sideband gap that it has recovered from */
    int32_t exec_id;           /* identifies the program that `mappings` belong to */
    unsigned moved_count;      /* the guesses at moved code since its exec */
    bool owner_known;          /* its owner has been seen since its fork or exec */
    bool lacks_mappings;       /* its mappings could not be read, or were dropped */
    bool watched;              /* the table keeps its mappings */

    struct container_facts container_facts;

    /* Path -> struct library, for each file that the program has loaded. NULL until the process is
     * sampled. */
    GHashTable *libraries;
    size_t library_bytes;
    /* Increases when the mappings or libraries change in a way that no single mapping event
     * reports. */
    uint32_t mappings_version;

    /* The memory that the mappings and libraries are charged for, and the user who is charged. */
    struct user_totals *totals;
    size_t charged_bytes;
    uint32_t charged_uid;
};

/* Takes ownership of `identity`. The new process has no threads. */
struct process *process_new(struct identity *identity);
struct process *process_fork(const struct process *parent, const struct module_factory *modules,
                             uint32_t pid, const char *name, int64_t time_ns);
void process_free(struct process *process);

void process_forget_mappings(struct process *process);
/* Returns false if the library is already listed, or the process has too many. */
bool process_add_library(struct process *process, const char *path, int64_t mapped_ns);
void process_forget_libraries(struct process *process);
/* Recomputes the memory of the process's mappings and libraries, and charges it to the process's
 * user in `totals`. */
void process_charge(struct process *process, struct user_totals *totals);
void process_exec(struct process *process, const char *name, int64_t time_ns);
/* Converts a mapping event to an entry for a mapping table, with a new reference to its module. */
struct mapping process_describe_mapping(struct process *process,
                                        const struct module_factory *modules,
                                        const struct kernel_event *event);
/* Notes that `mapping`, whose path is `path`, may be a copy of the code of `file`. */
void process_guess_moved_code(struct process *process, struct mapping *mapping, const char *path,
                              const struct mapping *file);
/* Like process_guess_moved_code(), if `mapping` may be a second copy of moved code in `table`. */
void process_guess_copied_code(struct process *process, struct mapping *mapping,
                               const struct mapping_table *table);

/* Gives the identity the label that `process->label` now says. With a `since_ns` of 0, the label
 * has held all along and has only now been learnt, so there is no new identity. */
void process_update_label(struct process *process, int64_t since_ns);
/* Call it if the process may have become another program. Unless `time_ns` is 0, a new identity
 * begins then. */
void process_forget_label(struct process *process, int64_t time_ns);
void process_rename(struct process *process, const char *name, int64_t time_ns);
/* Copies the owner and the nested ids from `task`. A NULL `cgroup` leaves the cgroup unchanged. */
void process_set_owner(struct process *process, const struct capture_task *task, GRefString *cgroup,
                       int64_t time_ns);

void process_set_thread(struct process *process, uint32_t tid, const char *name);
/* Returns the process's name if the thread is unknown. */
const char *process_thread_name(const struct process *process, uint32_t tid);
