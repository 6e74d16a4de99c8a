/*
 * Shows CPython's frames. BPF walks them at the sample (daemon/capture/bpf/python). This runtime
 * keeps the code objects that BPF sends, names the frames, and merges them with the native ones. It
 * never reads the process.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

extern const struct runtime python_runtime;
