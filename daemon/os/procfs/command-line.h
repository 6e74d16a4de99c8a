/* Makes a label from /proc/PID/cmdline. The arguments themselves never leave this file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/labels/arguments.h"

struct procfs_label {
    char program[LABEL_MAX_BYTES]; /* from its arguments, or empty */
    const char *role;              /* from its title, or NULL */
};

/* May block: the kernel takes the process's mmap lock, and faults its pages in. Returns false if
 * the process has no command line, as in an exec or an exit. */
bool procfs_read_label(uint32_t pid, struct procfs_label *label);
