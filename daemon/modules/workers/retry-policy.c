#include "daemon/modules/workers/retry-policy.h"

#include "common/clock.h"
#include "daemon/os/log.h"

#define BANNED_FILES_MAX 4096
#define BANNED_LINGER_NS (NS_PER_S * 24 * 3600)
/* One crash or stall proves little, because another file of the worker may have caused it. */
#define FAILURES_MAX 2
/* This many restarts are enough to grow from the smallest heap limit to the largest. */
#define MEMORY_FAILURES_MAX 12

void retry_policy_init(struct retry_policy *policy, enum need need, const char *role_name)
{
    *policy = (struct retry_policy){
        need, role_name, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
}

void retry_policy_clear(struct retry_policy *policy)
{
    g_hash_table_unref(policy->banned_files);
}

bool retry_policy_is_banned(const struct retry_policy *policy, const struct module *module)
{
    return g_hash_table_contains(policy->banned_files, &module->description.file_id);
}

static enum retry ban(struct retry_policy *policy, struct module *module, const char *reason)
{
    log_line(LOG_WARNING, "reading %s %s: profd will read no more %s from it",
             module->description.path, reason, policy->role_name);
    /* The debug file may be at fault, and may be repaired. Only the module would notice that, so
     * the module stays as the record of the ban. */
    if (module->has_debug_file) {
        module->linger_ns = BANNED_LINGER_NS;
        return GIVE_UP_FOR_GOOD;
    }
    if (g_hash_table_size(policy->banned_files) >= BANNED_FILES_MAX)
        g_hash_table_remove_all(policy->banned_files);
    g_hash_table_add(policy->banned_files,
                     g_memdup2(&module->description.file_id, sizeof(uint64_t)));
    return GIVE_UP_FOR_GOOD;
}

static enum retry decide_out_of_memory(struct retry_policy *policy, struct module *module,
                                       enum memory_outlook outlook)
{
    struct pending_lookups *pending = &module->pending[policy->need];
    if (outlook == MEMORY_NEVER_ENOUGH) {
        module->are_lines_too_large |= policy->need == NEED_LINES;
        return ban(policy, module, "takes too much memory");
    }
    if (outlook == MEMORY_RETRY_NOW && ++pending->memory_failures < MEMORY_FAILURES_MAX) {
        pending->next_load_ns = 0;
        return RETRY_FIRST;
    }
    pending->memory_failures = 0;
    if (policy->need != NEED_RULE)
        pending->next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
    return GIVE_UP_FOR_NOW;
}

enum retry retry_policy_decide(struct retry_policy *policy, struct module *module,
                               enum worker_failure failure, enum memory_outlook outlook)
{
    if (failure == WORKER_LACKS_MEMORY)
        return decide_out_of_memory(policy, module, outlook);
    if (failure != WORKER_TIMED_OUT && ++module->pending[policy->need].failures < FAILURES_MAX)
        return RETRY_IN_TURN;
    return ban(policy, module, failure == WORKER_CRASHED ? "crashes the worker" : "takes too long");
}
