/*
 * Which process or module of one profile is which of another. A name that both have is itself. Of
 * the rest, two pair when only a version tells them apart, or when each is the program that holds
 * most of its profile's time.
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
 * What both sides call one side's function: its process or module has the new name, and
 * its label tells it from the namesakes of both sides. `function` is from view_function(). An
 * offset means nothing in another build, so there all of a module's unnamed code is one function,
 * "libfoo.so+[unnamed]", and *pooled is set. The result is valid until the next call.
 */
struct function module_matching_translate(struct module_matching *matching, enum side side,
                                          const struct function *function, bool *pooled);

/* struct renaming: the pairs whose names differ, processes first. */
const GArray *module_matching_renamings(const struct module_matching *matching);
