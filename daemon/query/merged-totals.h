/* Merges the totals of processes that are alike, so that a reply does not grow with the number of
 * short-lived processes. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/detail.h"
#include "common/stream/dictionary.h"

/* Afterwards each EVENT_TOTAL refers to a process entry that has only the `shared` fields. Other
 * events are unchanged. */
void totals_merge(struct dictionary *dictionary, GArray *events, enum totals_key shared);
