/* Adds up the totals of processes that share a name, so that a reply does not grow with churn. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Each EVENT_TOTAL that is left has a process that is only a name. Other events stay. */
void name_totals_merge(struct dictionary *dictionary, GArray *events);
