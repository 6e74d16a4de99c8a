/*
 * Code that a process generates as it runs. A worker reads the code's unwind rules from the
 * process's memory. For HotSpot and V8, it also reads the names and lines of their functions.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

extern const struct runtime jit_runtime;
