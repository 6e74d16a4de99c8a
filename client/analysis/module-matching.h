/*
 * Pairs the processes and modules of two profiles for a diff. Equal names are paired first. Then
 * two names are paired if they differ only in a version number, or if each is the program that has
 * over half of its profile's time. Containers are paired by container-matching.h. Other roots, such
 * as users or PIDs, are paired only by equal names.
 */
#pragma once

#include "client/model/view.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

struct renaming {
    const char *names[SIDE_COUNT];
    bool is_process;
};

/* Borrows the views. */
struct module_matching *module_matching_new(const struct view *const views[SIDE_COUNT]);
void module_matching_free(struct module_matching *matching);

/*
 * Translates one side's function, from view_function(), to the form that both sides share. The
 * result has the new side's process or module name, and a label that is unique across both sides.
 * It is valid until the next call.
 *
 * An offset means nothing in another build. So if a module's builds differ, all of its unnamed code
 * becomes one function, such as "libfoo.so+[unnamed]", and *pooled is set.
 */
struct function module_matching_translate(struct module_matching *matching, enum side side,
                                          const struct function *function, bool *pooled);

/* Translates the name under which one side shows a container. */
const char *module_matching_container(const struct module_matching *matching, enum side side,
                                      const char *shown);

/* Returns the pairs whose names differ (struct renaming), processes first. */
const GArray *module_matching_renamings(const struct module_matching *matching);
