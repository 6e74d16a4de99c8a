/* Implements --region and --slower-than. For each thread, it holds the times spent in matching
 * regions. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/profile.h"

/* True if the event is a region that matches --region. Without --region, every region matches. */
bool region_is_named(const struct filters *filters, const struct dictionary *dictionary,
                     const struct event *event);
/* True if the region passes --slower-than. The region's whole length counts, even if part of it
 * lies outside the view's range. */
bool region_is_slow(const struct filters *filters, const struct event *event);

/* False if thinning has merged the region with others, or pooled its thread. Nobody can then tell
 * which samples were taken in it. */
bool region_has_samples(const struct dictionary *dictionary, const struct event *event);

/* Returns NULL if there is neither --region nor --slower-than. Borrows `profile`. */
struct region_filter *region_filter_new(const struct profile *profile,
                                        const struct filters *filters);
void region_filter_free(struct region_filter *filter);

/* True if `thread`, a dictionary id, spent all of the given time in matching regions. */
bool region_filter_covers(const struct region_filter *filter, uint32_t thread, int64_t time_ns,
                          int64_t duration_ns);
