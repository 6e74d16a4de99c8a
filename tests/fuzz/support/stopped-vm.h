/* A real JVM or Node that is stopped in the middle of its work, as an image of memory to fuzz. */
#pragma once

#include <glib.h>

#include "common/runtime-id.h"
#include "proto/jit.pb-c.h"

struct stopped_vm {
    Profd__JitStart start;
    int memory_fd;
    GArray *questions; /* Profd__JitQuestion: about its stacks, and each of them has an answer */
};

/* Starts the `java` or `node` of the PATH at the first call. It ends with this process. */
const struct stopped_vm *stopped_vm(enum runtime_id runtime);
