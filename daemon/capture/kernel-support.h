/* What the kernel that we run on allows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether reading user memory from BPF in a perf interrupt can freeze this kernel (mended by its
 * commit d319f344561d). The arguments are uname's. */
bool kernel_can_freeze(const char *release, const char *version);

/* The inode of our PID namespace, or 0 when it is the initial one. */
uint32_t kernel_nested_namespace(void);

/* Whether our time namespace moves CLOCK_BOOTTIME. perf and BPF tell the machine's own. */
bool kernel_is_boot_clock_shifted(void);
