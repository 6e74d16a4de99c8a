/* Restricts a worker to reading the descriptors that it is given, and to writing replies. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Drops root and all capabilities, limits the heap, and has the kernel kill this process when
 * `parent` exits. After that, every system call that parsing does not need fails with EPERM. */
bool sandbox_enter(pid_t parent, size_t memory_bytes, GError **error);
