/* Merges the totals of processes with the same name, so that a reply does not grow with the number
 * of short-lived processes. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Afterwards each EVENT_TOTAL refers to a process entry that has only a name. Other events are
 * unchanged. */
void name_totals_merge(struct dictionary *dictionary, GArray *events);
