/*
 * Gives kernel addresses their locations and names.
 *
 * A location's name never changes, but the kernel reuses the addresses outside its core image for
 * other code. So the core has one struct module, and each BPF program has its own. All loadable
 * kernel modules share another, which is replaced when one is loaded or unloaded.
 */
#pragma once

#include "daemon/modules/module-set.h"
#include "daemon/os/blocking-pool.h"

/* Starts to load the symbols in the background. */
struct kernel_code *kernel_code_new(sd_event *loop, struct module_set *set,
                                    struct blocking_pool *pool);
/* Does not release the references to the core and to the loadable modules. */
void kernel_code_free(struct kernel_code *code);

struct location *kernel_code_location(struct kernel_code *code, uint64_t address);
void kernel_code_changed(struct kernel_code *code, uint64_t address, uint32_t size,
                         const char *name);
/* Adds the BPF programs whose loading no record reported. */
void kernel_code_list_programs(struct kernel_code *code);
/* True if the stack is inside a softirq. Always false until the symbols are loaded. */
bool kernel_code_is_softirq(const struct kernel_code *code, const uint64_t *frames, size_t count);

/* Queues a module that has pending lookups of names. Calls module_unschedule() once they are
 * done. */
void kernel_code_add(struct kernel_code *code, struct module *module);
void kernel_code_hurry(struct kernel_code *code);
/* Checks whether the set of loadable modules has changed, if their code has been sampled. */
void kernel_code_sweep(struct kernel_code *code);
