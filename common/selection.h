/* Which threads a request or a view is about. The daemon and the client apply the same rule. */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"
#include "proto/request.pb-c.h"

/* Within a field any value may match; every field that has values must match. */
struct selection {
    GArray *pids;         /* uint32_t */
    GArray *tids;         /* uint32_t */
    GPtrArray *processes; /* fnmatch(3) patterns, owned */
    GPtrArray *threads;
    /* A pattern matches any systemd unit or slice in the cgroup's path, with or without its
     * ".service"; one that starts with "/" matches the whole path. */
    GPtrArray *units;
};

struct selection *selection_new(void);
/* `message` may be NULL, which selects everything. */
struct selection *selection_from_message(const Profd__Selection *message);
void selection_free(struct selection *selection);
DEFINE_SCOPED(selection, selection_free)

/* One allocation, for g_free(), that borrows from `selection`. */
Profd__Selection *selection_to_message(const struct selection *selection);

bool selection_is_empty(const struct selection *selection);
/* Looks at pids, processes and units only. */
bool selection_has_process(const struct selection *selection, const struct dictionary *dictionary,
                           uint32_t process);
bool selection_has_thread(const struct selection *selection, const struct dictionary *dictionary,
                          uint32_t thread);
