/*
 * Decides what happens to a module's lookups after its worker has failed, and remembers the files
 * that must never be given to a worker again.
 */
#pragma once

#include "daemon/modules/module.h"
#include "daemon/modules/workers/worker-memory.h"
#include "daemon/modules/workers/worker-process.h"

/* The longest pause before a worker may load the same file again. */
#define LOAD_PAUSE_MAX_NS (30 * NS_PER_S)

enum retry {
    RETRY_IN_TURN,
    RETRY_FIRST,     /* retry before other files can fill the new worker's memory */
    GIVE_UP_FOR_NOW, /* the lookups fail, but may be queued again */
    GIVE_UP_FOR_GOOD,
};

struct retry_policy {
    enum need need;
    const char *role_name;
    GHashTable *banned_files; /* their file_ids */
};

void retry_policy_init(struct retry_policy *policy, enum need need, const char *role_name);
void retry_policy_clear(struct retry_policy *policy);

/* The worker failed while it was reading `module`. `outlook` applies to WORKER_LACKS_MEMORY. */
enum retry retry_policy_decide(struct retry_policy *policy, struct module *module,
                               enum worker_failure failure, enum memory_outlook outlook);
/* True if retry_policy_decide() has banned the module's file. A ban is kept by file id, so it
 * outlasts the module. */
bool retry_policy_is_banned(const struct retry_policy *policy, const struct module *module);
