/*
 * Unwinds Go programs. A Go thread moves between a goroutine's stack and the system stack, and this
 * runtime follows it from one to the other. The worker reads Go's unwind rules and names from the
 * executable.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

extern const struct runtime go_runtime;
