/* Finds out whether a process's generated code is that of HotSpot or of V8. */
#pragma once

#include "daemon/runtimes/jit/jit-process.h"

/* A file is known for what it is only once a worker has read it, so this has the files read that
 * the sample's stack points into. Returns false until they are. *file borrows from the sample. */
bool vm_search(const struct unwinding_sample *sample, const struct user_state *user,
               struct vm_file *file);
