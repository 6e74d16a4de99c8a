/* Converts --since and --until to a range of Unix time, given the data that they refer to. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* True if --since or --until refers to an event, so that the events must be fetched first. */
bool time_range_needs_events(const struct filters *filters);

/* True if --since or --until refers to a library load or a process start, and not only to marks. */
bool time_range_needs_processes(const struct filters *filters);

/*
 * If --since or --until is not given, that end of the range is taken from `data`. Events are
 * searched for in `events`, which may be NULL if time_range_needs_events() is false. If several
 * events match, --until takes the latest, and --since takes the latest before --until. If the range
 * would be backwards, a time without a date may move to the day that puts the range in order.
 *
 * Fails if no event matches, and lists the events that exist. Fails with ERROR_USAGE if both flags
 * are given and are in the wrong order.
 */
bool time_range_resolve(const struct filters *filters, struct range data,
                        const struct profile *events, struct range *range, GError **error);

/* Like time_range_resolve(), but may return a range that is backwards. */
bool time_range_find_ends(const struct filters *filters, struct range data,
                          const struct profile *events, struct range *range, GError **error);
