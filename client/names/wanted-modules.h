/* Lists the code in a profile whose names a binary or a debug file could improve. */
#pragma once

#include "client/model/profile.h"
#include "common/selection.h"

struct wanted_module {
    uint32_t module;     /* dictionary id; it has a build-id */
    GArray *locations;   /* uint32_t: those that samples have, and that lack lines */
    GArray *runner_uids; /* uint32_t */
    double self_share;   /* of the time, in which it has the innermost user or kernel frame */
    double calling_ns;   /* about the time in which it is on the stack */
    bool lacks_names;    /* one of `locations` has no function's name */
    bool has_lines;      /* at other locations */
    /* It has lines, and nothing suggests that `locations` have any. */
    bool seems_complete;
};

/* Returns struct wanted_module, busiest first, but with the kernel last. `selection` may be NULL.
 */
GPtrArray *wanted_modules_list(const struct profile *profile, const struct selection *selection);

/* True if the module has a build-id, and one that is safe in a path or a URL. */
bool module_can_be_renamed(const struct dictionary *dictionary, const struct module_entry *module);

/* Returns the location's outermost function, or an entry of zeros. */
const struct function_entry *location_function(const struct dictionary *dictionary,
                                               uint32_t location);
