/*
 * A view in pprof's format (proto/pprof.proto), for `go tool pprof` and for fleet stores.
 *
 * Its sample types are samples/count and cpu/nanoseconds, which is the default, and for a profile
 * with waiting also off-cpu/nanoseconds and wall/nanoseconds, the sum of both. A sample's process
 * is not a frame but a label: each has the strings "process" and "thread", "unit" where there is
 * one, and the numbers "pid" and "tid". Every string is valid UTF-8.
 */
#pragma once

#include "client/model/view.h"

/* The whole view, gzipped. An empty one gives a valid profile. The caller unrefs it. */
GBytes *pprof_encode(const struct view *view);

/*
 * Encodes some of the view's samples, such as one process's. `samples` holds guint indexes for
 * view_sample_at(). The result has only the names and locations that these samples use, and the
 * time taken is proportional to their number.
 */
GBytes *pprof_encode_samples(const struct view *view, const GArray *samples);

/* The "unit" label of a cgroup's path: its innermost service or scope, or "". The caller frees it.
 */
char *pprof_unit(const char *cgroup);
