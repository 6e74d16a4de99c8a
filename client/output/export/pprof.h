/*
 * Encodes a view in pprof's format (proto/pprof.proto), for `go tool pprof` and for `profctl push`.
 *
 * The sample types are samples/count and, as the default, cpu/nanoseconds. A profile with waits
 * also has off-cpu/nanoseconds and wall/nanoseconds; wall time is the sum of CPU and off-CPU time.
 * The process is a label and not a frame. Each sample has the string labels "process", "thread"
 * and, where the process has them, "unit", "label" and "container", and the numeric labels "pid"
 * and "tid". A pool has the label "pooled" in place of those two. Every string is valid UTF-8.
 *
 * A thinned sample counts as all the samples that it stands for, because readers take the count
 * times the period for CPU time.
 */
#pragma once

#include "client/model/view.h"

/* Returns the whole view, gzipped. An empty view gives a valid profile. The caller unrefs the
 * result. */
GBytes *pprof_encode(const struct view *view);

/*
 * Encodes some of the view's samples, such as one process's. `samples` holds guint indexes for
 * view_sample_at(). The result has only the names and locations that these samples use, and the
 * time taken is proportional to their number.
 */
GBytes *pprof_encode_samples(const struct view *view, const GArray *samples);
