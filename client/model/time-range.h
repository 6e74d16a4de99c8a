/* Finds the range that --since and --until mean in a body of data. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* Whether either end names an event, which has to be looked for. */
bool time_range_needs_events(const struct filters *filters);

/* Whether an event that has to be looked for is in the life of a process, and no mark. */
bool time_range_needs_processes(const struct filters *filters);

/*
 * An end that was not given is that of `data`. Events are looked for in `events`, which may be NULL
 * when none is needed. Of several, --until means the latest, and --since the latest before --until.
 * If the range would be backwards, an end without a date moves to the day that puts it in order.
 *
 * Fails when there is no such event, listing those that there are, and with ERROR_USAGE when both
 * ends are given and are the wrong way round.
 */
bool time_range_resolve(const struct filters *filters, struct range data,
                        const struct profile *events, struct range *range, GError **error);
