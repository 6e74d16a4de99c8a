/* The running set of runtimes. Each function passes its call on to the runtimes that it concerns.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

/* All of the daemon's runtimes, ending with NULL. The last one claims any generated code. */
extern const struct runtime *const all_runtimes[];

/* Borrows both arguments. `list` ends with NULL. */
struct runtimes *runtimes_new(struct symbolizer *symbolizer, const struct runtime *const *list);
/* Call it after the processes have been freed, and before the symbolizer is. */
void runtimes_free(struct runtimes *runtimes);

/* Returns the factory with which the process table creates modules. Runtimes create the modules of
 * generated code, and the symbolizer creates the others. */
struct module_factory runtimes_module_factory(struct runtimes *runtimes);

enum runtime_step runtimes_step(const struct runtimes *runtimes, const struct unwind_rule *rule,
                                struct unwind_cursor *cursor);
void runtimes_splice(const struct runtimes *runtimes, const struct user_state *user,
                     struct frame_list *frames);
void runtimes_symbolize(const struct runtimes *runtimes, bool is_urgent);
