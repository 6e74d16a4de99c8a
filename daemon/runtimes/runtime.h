/*
 * What the daemon knows about one language runtime, such as Go's.
 *
 * To add a runtime, give it an id in common/runtime-id.h, make a folder beside this file that
 * defines a `struct runtime`, and list that in runtimes.c. If some data is valid only at the moment
 * of the sample, read it in daemon/capture/bpf, and add it to the capture record as a runtime
 * section with the runtime's id. Parse the program's files in worker/, never here.
 */
#pragma once

#include "common/runtime-id.h"
#include "daemon/modules/symbolizer.h"
#include "daemon/process/module-factory.h"
#include "daemon/unwind/unwind.h"

/* Every function is optional. `state` is what `start` returned. */
struct runtime {
    enum runtime_id id;
    void *(*start)(const struct module_services *services);
    void (*stop)(void *state);

    /* Is offered a process's generated code. To claim the code, it returns a reference to a new
     * module, whose locations the runtime must then name. NULL leaves the code to the next
     * runtime. */
    struct module *(*claim_code)(void *state, const struct anonymous_memory *memory);

    /* Moves `cursor` towards the caller of a frame whose unwind rule has this runtime's id. `role`
     * is the rule's `runtime_role`. */
    enum runtime_step (*step)(void *state, unsigned role, struct unwind_cursor *cursor);

    /* Inserts interpreted frames among the native ones, after a sample with this runtime's section
     * has been unwound. */
    void (*splice)(void *state, const struct user_state *user, struct frame_list *frames);

    /* Names the pending locations of the runtime's modules. It is called about once a second. With
     * `is_urgent`, a reply or the end of a segment is waiting for the names, so the runtime must
     * finish those lookups or fail them. */
    void (*symbolize)(void *state, bool is_urgent);
};
