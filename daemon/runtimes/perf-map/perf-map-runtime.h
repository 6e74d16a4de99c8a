/*
 * The runtime of last resort, for generated code that no other runtime claims. Such code is unwound
 * by its frame pointers, and named from /tmp/perf-PID.map if its process writes one.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

extern const struct runtime perf_map_runtime;
