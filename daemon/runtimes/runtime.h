/*
 * What the daemon knows about one language runtime, such as Go's.
 *
 * To add a runtime, give it an id in common/runtime-id.h, make a folder beside this file that
 * defines a `struct runtime`, and list that in runtimes.c. What must be read at the moment of the
 * sample is read by a walker in daemon/capture/bpf, which adds a section with the runtime's id to
 * the capture record. What must be parsed from the program's files is parsed in worker/.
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

    /* Recognises a process by its generated code. Returns a reference to a new module for that
     * memory, whose locations the runtime then names. NULL leaves it to the next runtime. */
    struct module *(*claim_code)(void *state, const struct anonymous_memory *memory);

    /* Steps out of a frame whose unwind rule carries this runtime's id, and `role`. */
    enum runtime_step (*step)(void *state, unsigned role, struct unwind_cursor *cursor);

    /* Inserts interpreted frames among the native ones, after a sample with this runtime's section
     * has been unwound. */
    void (*splice)(void *state, const struct user_state *user, struct frame_list *frames);

    /* Works on the pending names of its modules. It is called about once a second. With
     * `is_urgent`, a reply is waiting, so it must finish those lookups or fail them. */
    void (*symbolize)(void *state, bool is_urgent);
};
