/* The running set of runtimes. Each function passes its call on to the runtimes that it concerns.
 */
#pragma once

#include "daemon/runtimes/runtime.h"

/* All of the daemon's runtimes, ending with NULL. The last one claims any generated code. */
extern const struct runtime *const all_runtimes[];

/* Borrows its arguments. `list` ends with NULL. */
struct runtimes *runtimes_new(struct symbolizer *symbolizer, struct capture_control capture,
                              const struct runtime *const *list, bool has_bpf);
/* Call it after the processes have been freed, and before the symbolizer is. */
void runtimes_free(struct runtimes *runtimes);

/* Returns the factory with which the process table creates modules. Runtimes create the modules of
 * generated code, and the symbolizer creates the others. */
struct symbolizer *runtimes_symbolizer(const struct runtimes *runtimes);
struct module_factory runtimes_module_factory(struct runtimes *runtimes);

void runtimes_receive(const struct runtimes *runtimes, const struct kernel_event *event);
/* Returns a reference, or NULL. */
struct runtime_sample *runtimes_read_section(const struct runtimes *runtimes,
                                             const struct kernel_event *event);

enum runtime_step runtimes_step(const struct runtimes *runtimes, const struct unwind_rule *rule,
                                const struct unwinding_sample *sample,
                                struct unwind_cursor *cursor);
enum runtime_step runtimes_step_generated(const struct runtimes *runtimes,
                                          const struct unwinding_sample *sample,
                                          struct unwind_cursor *cursor);
void runtimes_splice(const struct runtimes *runtimes, const struct user_state *user,
                     const struct unwinding_sample *sample, bool is_whole,
                     struct frame_list *frames);

void runtimes_symbolize(const struct runtimes *runtimes, bool is_urgent);
void runtimes_forget_process(const struct runtimes *runtimes, uint32_t pid);
void runtimes_sweep(const struct runtimes *runtimes, int64_t now_ns);
void runtimes_evict(const struct runtimes *runtimes);
void runtimes_forget_sampler(const struct runtimes *runtimes);
void runtimes_add_usage(const struct runtimes *runtimes, struct symbolizer_usage *usage);
