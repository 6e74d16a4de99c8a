/* What the kernel that we run on allows. */
#pragma once

#include <stdbool.h>

/* Whether reading user memory from BPF in a perf interrupt can freeze this kernel (mended by its
 * commit d319f344561d). The arguments are uname's. */
bool kernel_can_freeze(const char *release, const char *version);
