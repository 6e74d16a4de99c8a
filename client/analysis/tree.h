/* The call tree. */
#pragma once

struct tree_limits {
    int depth;
    double min_percent;
};
