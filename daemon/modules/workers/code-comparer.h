/*
 * Has workers compare moved code (see moved-code.h) with the file that it may have come from. Each
 * worker gets one process's memory and one file, answers with a bit for each page, and is stopped.
 */
#pragma once

#include "daemon/modules/symbolizer.h"
#include "daemon/process/moved-code.h"

/* `read_rings` is as in struct symbolizer_listener. */
struct code_comparer *code_comparer_new(const struct module_services *services,
                                        void (*read_rings)(void *context), void *context);
/* Call it before freeing the modules. */
void code_comparer_free(struct code_comparer *comparer);

/* Implements symbolizer_compare_moved(). */
bool code_comparer_ask(struct code_comparer *comparer, struct moved_code *moved,
                       struct module *file, const struct identity *identity, uint64_t address);

uint64_t code_comparer_cpu_ns(const struct code_comparer *comparer);
