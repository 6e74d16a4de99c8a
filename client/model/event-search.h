/* Finds the event that a time such as "mark:deploy", "load:libssl*" or "start:cc1" refers to. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* Sets *time_ns to the time of the latest matching event. Events before `before_ns` are preferred,
 * and so are the marks and library loads of selected processes. If no event matches, the error
 * lists the names that exist. */
bool event_search(const struct time_spec *spec, const struct profile *profile,
                  const struct selection *selection, int64_t before_ns, int64_t *time_ns,
                  GError **error);
