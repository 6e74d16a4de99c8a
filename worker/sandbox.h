/* Confines a worker to computing on the descriptors that it is handed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Gives up root and all capabilities, caps memory, arranges to die with `parent`, and makes every
 * system call that parsing does not need fail with EPERM. */
bool sandbox_enter(pid_t parent, size_t memory_bytes, GError **error);
