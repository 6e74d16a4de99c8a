/* The values of --by: what a tree's roots and a timeline's tracks stand for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/stream/detail.h"

enum grouping {
    GROUP_BY_PROCESS, /* by name; the default */
    GROUP_BY_LABEL,
    GROUP_BY_PID,
    GROUP_BY_THREAD, /* by name */
    GROUP_BY_TID,
    GROUP_BY_UNIT,
    GROUP_BY_CONTAINER,
    GROUP_BY_USER,
    GROUP_BY_NONE,
    GROUPING_COUNT,
};

/* Returns the word that --by takes. */
const char *grouping_name(enum grouping grouping);
/* Fails with ERROR_USAGE. */
bool grouping_parse(const char *text, enum grouping *grouping, GError **error);

/* Returns what history's totals must keep of a process for this grouping. */
enum totals_key grouping_totals_key(enum grouping by);

static inline bool grouping_needs_threads(enum grouping by)
{
    return by == GROUP_BY_THREAD || by == GROUP_BY_TID;
}
