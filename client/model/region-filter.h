/* What --region and --slower-than let through: for each thread, the times within such regions. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* Whether the event is a region with one of the names of --region, if there are any. */
bool region_is_named(const struct filters *filters, const struct dictionary *dictionary,
                     const struct event *event);
/* By its whole length, also where that reaches outside a range. */
bool region_is_slow(const struct filters *filters, const struct event *event);

/* NULL when the filters say nothing of regions. Borrows `profile`. */
struct region_filter *region_filter_new(const struct profile *profile,
                                        const struct filters *filters);
void region_filter_free(struct region_filter *filter);

/* Whether the dictionary's `thread` spent all of that time in chosen regions. */
bool region_filter_covers(const struct region_filter *filter, uint32_t thread, int64_t time_ns,
                          int64_t duration_ns);
