#include "daemon/server/follow-target.h"

#include "daemon/server/candidates.h"

struct follow_target *follow_target_new(void)
{
    struct follow_target *target = g_new0(struct follow_target, 1);
    target->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return target;
}

void follow_target_free(struct follow_target *target)
{
    if (!target)
        return;
    g_hash_table_unref(target->members);
    selection_free(target->selection);
    g_free(target);
}

static void add_member(struct follow_target *target, struct follow_member member)
{
    g_hash_table_insert(target->members, GUINT_TO_POINTER(member.pid),
                        g_memdup2(&member, sizeof member));
}

void follow_target_add(struct follow_target *target, uint32_t pid, int64_t start_ns)
{
    target->first_pid = target->first_pid ?: pid;
    add_member(target, (struct follow_member){.pid = pid, .start_ns = start_ns});
}

struct follow_member *follow_target_member(const struct follow_target *target, uint32_t pid)
{
    return g_hash_table_lookup(target->members, GUINT_TO_POINTER(pid));
}

static struct follow_member *find_member(const struct follow_target *target,
                                         const struct identity *identity)
{
    struct follow_member *member = follow_target_member(target, identity->pid);
    return member && member->start_ns == identity->start_ns ? member : NULL;
}

/* True if BPF has given the process its rate at the fork. */
static bool inherits_rate(const struct follow_target *target, const struct identity *identity)
{
    for (identity = identity->parent; identity && target->children; identity = identity->parent)
        if (find_member(target, identity))
            return true;
    return false;
}

static gboolean is_gone(void *, void *value, void *processes)
{
    const struct follow_member *member = value;
    const struct process *process = process_table_find(processes, member->pid);
    return !process || process->identity->start_ns != member->start_ns;
}

/* Returns true if the process needs another rate than it has. */
static bool reconsider(struct follow_target *target, struct candidates *candidates,
                       const struct process *process)
{
    const struct identity *identity = process->identity;
    const struct follow_member *member = find_member(target, identity);
    if (member && !member->is_newcomer)
        return false;
    bool matches = candidates_match(candidates, process, target->selection);
    if (member && !matches)
        g_hash_table_remove(target->members, GUINT_TO_POINTER(identity->pid));
    else if (!member && matches && g_hash_table_size(target->members) < FOLLOW_MEMBERS_MAX)
        add_member(target, (struct follow_member){identity->pid, identity->start_ns, true, false});
    else
        return false;
    return !inherits_rate(target, identity);
}

bool follow_target_update(struct follow_target *target, const struct recorder *recorder,
                          const struct peer *peer)
{
    const struct process_table *processes = recorder_processes(recorder);
    g_hash_table_foreach_remove(target->members, is_gone, (void *)processes);
    if (!target->selection)
        return false;

    scoped(candidates) candidates = candidates_new(peer);
    g_autoptr(GPtrArray) all = process_table_list(processes);
    uint64_t earlier_serial = target->seen_serial;
    bool has_changed = false;
    for (guint i = 0; i < all->len; i++) {
        const struct process *process = all->pdata[i];
        target->seen_serial = MAX(target->seen_serial, process->identity->serial);
        if (process->identity->serial > earlier_serial && !process->exit_ns)
            has_changed |= reconsider(target, candidates, process);
    }
    return has_changed;
}

static gboolean is_live(void *, void *member, void *)
{
    return !((const struct follow_member *)member)->has_exited;
}

struct follow_member *follow_target_live_member(const struct follow_target *target)
{
    return g_hash_table_find(target->members, is_live, NULL);
}

void follow_target_list(const struct follow_target *target, GArray *followed)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, target->members);
    for (struct follow_member *member; g_hash_table_iter_next(&each, NULL, (void **)&member);) {
        struct followed_process process = {member->pid, member->start_ns, target->frequency_hz,
                                           target->children, target->wall};
        g_array_append_val(followed, process);
    }
}

struct reply_filter *follow_target_filter(const struct follow_target *target,
                                          const struct peer *peer, int64_t chosen_ns)
{
    if (target->is_everything)
        return reply_filter_new(peer, selection_new(), NULL);
    struct reply_filter *filter =
        reply_filter_new(peer, selection_new(),
                         &(struct target_rule){target->selection, chosen_ns, target->children});
    GHashTableIter each;
    g_hash_table_iter_init(&each, target->members);
    for (struct follow_member *member; g_hash_table_iter_next(&each, NULL, (void **)&member);)
        reply_filter_add_target(filter, member->pid, member->start_ns);
    return filter;
}
