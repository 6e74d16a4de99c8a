/* Checks what the running kernel allows. */
#pragma once

#include <stdbool.h>

/* Returns whether a BPF program that reads user memory in a perf interrupt can freeze this kernel.
 * Linux commit d319f344561d fixed that. The arguments are from uname(). */
bool kernel_can_freeze(const char *release, const char *version);
