/* Improves the names of one module: tries each file that may have its build-id, and then the
 * servers, until one gives lines. */
#pragma once

#include "client/names/source-table.h"
#include "client/names/wanted-modules.h"

struct module_naming {
    struct profile *profile;
    const struct wanted_module *wanted;
    const struct file_search *search;
    struct source_table *sources;
    struct waiter *waiter;
    /* Returns true if it has just downloaded the file. NULL without servers. */
    bool (*download)(void *context, const struct download *wanted);
    void *context;

    /* The results. */
    bool has_changed;
    bool has_lines;
    bool is_unfinished;  /* a worker was stopped, or none could start */
    GPtrArray *problems; /* the caller's array, to which warnings (char *) are added */
};

void module_naming_run(struct module_naming *naming);
