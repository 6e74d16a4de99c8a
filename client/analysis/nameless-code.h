/* Finds out how much of a view is hard to read because its files have no symbols. */
#pragma once

#include "client/model/view.h"

struct nameless_code {
    /* The time in stacks whose innermost user frame has no name, or most of whose frames have
     * none. */
    int64_t weight_ns;
    GArray *modules; /* uint32_t: the dictionary modules to blame, one for each path, worst first */
};

struct nameless_code nameless_code_find(const struct view *view);
