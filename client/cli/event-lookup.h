/* Fetches the events of history that times such as "mark:deploy" and "start:cc1" refer to. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* Sets *events to a profile in which time_range_resolve() finds the --since and --until of each of
 * `ranges`, or leaves it NULL if none of them names an event. The caller frees *events, even after
 * a failure. */
bool event_lookup(const char *socket_path, const struct filters *ranges, size_t count,
                  int64_t now_ns, struct profile **events, GError **error);
