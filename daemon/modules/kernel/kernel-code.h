/*
 * The kernel's modules. Addresses outside its core are used again by other code, and a location
 * keeps its name for ever, so each BPF program is a module, and so is each successive set of
 * modules.
 */
#pragma once

#include "daemon/modules/module-set.h"
#include "daemon/os/blocking-pool.h"

/* Starts to load the symbols. */
struct kernel_code *kernel_code_new(sd_event *loop, struct module_set *set,
                                    struct blocking_pool *pool);
/* Does not give back its references. */
void kernel_code_free(struct kernel_code *code);

struct location *kernel_code_location(struct kernel_code *code, uint64_t address);
void kernel_code_changed(struct kernel_code *code, uint64_t address, uint32_t size,
                         const char *name);
/* Learns of the BPF programs whose loading no record told. */
void kernel_code_list_programs(struct kernel_code *code);
/* Whether the stack is of a softirq's work. False until the symbols are loaded. */
bool kernel_code_is_softirq(const struct kernel_code *code, const uint64_t *frames, size_t count);

/* Takes the claim on the module's backlog of names. */
void kernel_code_add(struct kernel_code *code, struct module *module);
void kernel_code_hurry(struct kernel_code *code);
/* Looks for a change of modules, if their code has been seen to run. */
void kernel_code_sweep(struct kernel_code *code);
