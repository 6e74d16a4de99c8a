/*
 * Decides which container each process is in, and what that container's host name is.
 *
 * A cgroup that a runtime has named gives the id. Without one, a PID namespace is a container if
 * its first process, its init, has a UTS namespace with a host name of its own. "The host" is the
 * daemon's PID namespace, even if that is itself in a container.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/capture/bpf/capture.h"

/* How many of the host's names are remembered. A namespace keeps the name that it inherited. */
#define HOST_NAMES_KEPT 8

struct process;
struct process_table;

/* The facts that decide one process's container, as they were last seen. */
struct container_facts {
    struct capture_place place;
    uint32_t pid_namespaces[CAPTURE_NESTED_MAX];
    GRefString *cgroup;    /* interned, or NULL */
    GRefString *v1_cgroup; /* the same, on a machine with cgroup v1 */
    GRefString *id;        /* interned: of the container that those cgroups name, or NULL */
    unsigned id_depth;     /* as in struct cgroup_container */
    int64_t init_start_ns; /* 0 unless the process is an init */
    bool is_init_of_root;  /* it was root's when it was first seen */
    bool is_named_init;    /* its UTS namespace has named a container */
    bool is_applied;       /* the process's identity follows from these facts */
};

/* Gives a new process the facts and the container of its parent. */
void container_facts_inherit(struct process *child, const struct process *parent);
void container_facts_clear(struct container_facts *facts);

struct containers {
    GHashTable *inits; /* a PID namespace's inode -> the PID of its latest init */
    struct container_facts host;
    char host_names[HOST_NAMES_KEPT][CAPTURE_HOST_NAME_BYTES]; /* the latest first */
};

void containers_init(struct containers *containers);
void containers_clear(struct containers *containers);

/* Sets the container in the process's identity. Call it before process_set_owner(). A cgroup that
 * is NULL, or a `task` without a UTS namespace, leaves those facts as they were. */
void containers_place(struct process_table *table, struct process *process,
                      const struct capture_task *task, GRefString *cgroup, GRefString *v1_cgroup,
                      int64_t time_ns);
