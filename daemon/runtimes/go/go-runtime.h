/*
 * Go. A thread of a Go program moves between a goroutine's stack and the system stack, and this
 * runtime follows it from one to the other. The worker reads Go's rules and names from the file.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

extern const struct runtime go_runtime;
