/* The modules that are a process's anonymous memory, named from its perf map if it writes one. */
#pragma once

#include "daemon/modules/files/copy-cache.h"
#include "daemon/modules/module-set.h"
#include "daemon/os/blocking-pool.h"

struct generated_code *generated_code_new(sd_event *loop, struct module_set *set,
                                          struct blocking_pool *pool, struct copy_cache *copies);
/* After its modules. */
void generated_code_free(struct generated_code *code);

/* Returns a new reference. The last three are as for symbolizer_fork_anonymous(), or zeros. */
struct module *generated_code_map(struct generated_code *code, uint32_t pid,
                                  const struct module *parents, const struct module *older,
                                  int64_t forked_ns);

/* Looks into each map that has changed, or whose process has new locations. While a process has no
 * map, its locations wait for one, until it ends or they are hurried. */
void generated_code_sweep(struct generated_code *code, int64_t now_ns);
void generated_code_hurry(struct generated_code *code);
