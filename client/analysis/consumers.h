/* Who is busy: a view's time by consumer. Under a grouping by program, or by nothing, a consumer is
 * one label in one container. Under any other grouping it is one of the view's roots. */
#pragma once

#include "client/model/view.h"

/* Strings are raw bytes, and live as long as the profile. */
struct consumer {
    const char *name;      /* the label, or the group's name */
    const char *label;     /* the label with the most CPU time */
    const char *container; /* "" outside containers; NULL if its processes are in several places */
    bool has_other_labels;
    int64_t cpu_ns;
    int64_t off_cpu_ns;
};

bool consumers_are_labels(enum grouping by);

/* Returns a new array of struct consumer, the most time first, running and waiting together. */
GArray *consumers_rank(const struct view *view);
