/* Finds who ran each module in a view. The users decide which files may be read, and a script's
 * processes show where its file is. */
#pragma once

#include "client/files/script-root.h"
#include "client/model/view.h"

struct runners {
    GArray *uids;      /* uint32_t, each once */
    GArray *processes; /* struct script_process; empty unless the module is a script */
    /* For a script: when the first of those processes' programs started, or 0 if that is unknown.
     * The interpreter read the script at some time after this. */
    int64_t program_start_ns;
};

struct module_runners *module_runners_new(const struct view *view);
void module_runners_free(struct module_runners *all);

/* `module` is a dictionary id. The arrays are empty if the view has no frame in the module. The
 * result lives as long as `all`. */
const struct runners *module_runners_of(struct module_runners *all, uint32_t module);
