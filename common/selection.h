/* A selection says which threads a request or a view is about. The daemon and the client both apply
 * it with this code. */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"
#include "proto/request.pb-c.h"

/* A thread is selected if it matches at least one value in each field that has values. */
struct selection {
    GArray *pids; /* uint32_t */
    GArray *tids; /* uint32_t */
    GArray *uids; /* uint32_t */
    /* The rest are fnmatch(3) patterns, and are owned. Besides a name, a process's pattern may be a
     * whole label, or the file name at the end of one. */
    GPtrArray *processes;
    GPtrArray *threads;
    /* A pattern is compared with each systemd unit or slice in the cgroup's path, with and without
     * ".service". A pattern that starts with "/" is compared with the whole path. */
    GPtrArray *units;
    /* A host name, an id as container_id_is_typed_as() takes it, "HOST (ID)", or CONTAINER_NONE.
     * The empty pattern matches a container that has no host name. */
    GPtrArray *containers;
    GPtrArray *cgroups; /* the path or the name of the process's cgroup, or of one above it */
};

struct selection *selection_new(void);
/* `message` may be NULL, which selects everything. */
struct selection *selection_from_message(const Profd__Selection *message);
void selection_free(struct selection *selection);
DEFINE_SCOPED(selection, selection_free)

/* The result borrows from `selection`. Free the result with g_free(). */
Profd__Selection *selection_to_message(const struct selection *selection);

/* True if `pattern` is the whole label, or the file name at its end, unless that is a linker's. */
bool label_matches(const char *pattern, const char *label);

bool selection_is_empty(const struct selection *selection);
/* Checks every field except `tids` and `threads`. */
bool selection_has_process(const struct selection *selection, const struct dictionary *dictionary,
                           uint32_t process);
bool selection_has_thread(const struct selection *selection, const struct dictionary *dictionary,
                          uint32_t thread);
