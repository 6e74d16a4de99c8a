#include "daemon/server/candidates.h"

#include <sys/stat.h>

#include "daemon/os/procfs/process.h"
#include "daemon/pipeline/interner.h"

struct candidates {
    const struct peer *peer;
    struct interner *interner;
};

struct candidates *candidates_new(const struct peer *peer)
{
    return g_memdup2(&(struct candidates){peer, interner_new()}, sizeof(struct candidates));
}

void candidates_free(struct candidates *candidates)
{
    interner_free(candidates->interner);
    g_free(candidates);
}

const struct dictionary *candidates_dictionary(const struct candidates *candidates)
{
    return interner_dictionary(candidates->interner);
}

static void read_owner(struct identity *identity)
{
    struct procfs_status status;
    if (!procfs_read_status(identity->pid, &status))
        return;
    identity->uid = status.effective_uid;
    enum procfs_dumpable found = procfs_read_dumpable(&status);
    if (found != PROCFS_DUMPABLE_UNKNOWN)
        identity->dumpable = found == PROCFS_DUMPABLE;
}

static void read_cgroup(struct identity *identity)
{
    char *paths[CGROUP_VERSIONS] = {0};
    procfs_read_cgroups(identity->pid, paths);
    if (paths[CGROUP_V2]) {
        g_clear_pointer(&identity->cgroup, g_ref_string_release);
        identity->cgroup = g_ref_string_new_intern(paths[CGROUP_V2]);
    }
    for (size_t i = 0; i < CGROUP_VERSIONS; i++)
        g_free(paths[i]);
}

static uint32_t describe(struct candidates *candidates, const struct process *process,
                         bool needs_owner, bool needs_cgroup)
{
    struct identity *now = identity_successor(process->identity, process->identity->since_ns);
    if (needs_owner)
        read_owner(now);
    if (needs_cgroup)
        read_cgroup(now);
    uint32_t id = interner_process(candidates->interner, now);
    identity_unref(now);
    return id;
}

uint32_t candidates_describe(struct candidates *candidates, const struct process *process)
{
    return describe(candidates, process, true, false);
}

/* It is much quicker than describe(), which an ordinary user could otherwise make the event loop do
 * for every process of the machine. A folder of /proc belongs to the process's effective user. */
static bool is_of_another_user(const struct peer *peer, uint32_t pid)
{
    g_autofree char *path = procfs_path(pid, ".");
    struct stat folder;
    return stat(path, &folder) == 0 && folder.st_uid != peer->uid;
}

uint32_t candidates_add(struct candidates *candidates, const struct process *process,
                        const struct selection *selection)
{
    const struct peer *peer = candidates->peer;
    const struct identity *identity = process->identity;
    if (!identity->pid || identity->pid == peer->pid || process->exit_ns ||
        peer_level(peer, identity->nested) == LEVEL_OUTSIDE ||
        (!peer->privileged && is_of_another_user(peer, identity->pid)))
        return 0;
    uint32_t id = describe(candidates, process, !peer->privileged || selection->uids->len,
                           selection->units->len || selection->cgroups->len);
    const struct process_entry *entry = dictionary_process(candidates_dictionary(candidates), id);
    return peer_may_see(peer, entry->uid, entry->dumpable) ? id : 0;
}

bool candidates_match(struct candidates *candidates, const struct process *process,
                      const struct selection *selection)
{
    /* Most new processes do not match, and cost no read of /proc. */
    const struct dictionary *dictionary = candidates_dictionary(candidates);
    if (!selection_has_process(selection, dictionary,
                               interner_process(candidates->interner, process->identity)))
        return false;
    uint32_t id = candidates_add(candidates, process, selection);
    return id && selection_has_process(selection, dictionary, id);
}
