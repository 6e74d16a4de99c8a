#include "daemon/server/follow-target.h"

#include "common/error.h"
#include "common/protocol.h"
#include "daemon/os/procfs/process.h"

#define UNPRIVILEGED_MAX_HZ 999

static uint32_t pid_for_peer(const struct peer *peer, const struct identity *identity)
{
    int level = peer_level(peer, identity->nested);
    return level == LEVEL_OURS ? identity->pid : level >= 0 ? identity->nested[level].id : 0;
}

static const struct process *find_process(const struct recorder *recorder, const struct peer *peer,
                                          uint32_t pid, GError **error)
{
    g_autoptr(GPtrArray) all = process_table_list(recorder_processes(recorder));
    const struct process *with_thread = NULL;
    for (size_t i = 0; i < all->len; i++) {
        const struct process *process = all->pdata[i];
        if (!process->exit_ns && pid_for_peer(peer, process->identity) == pid)
            return process;
        if (!peer->pid_namespace && g_hash_table_contains(process->threads, GUINT_TO_POINTER(pid)))
            with_thread = process;
    }
    if (with_thread && !with_thread->exit_ns)
        return error_set(error, ERROR_FAILED,
                         "%u is a thread: attach to its process, %u, and add --tid %u", pid,
                         with_thread->identity->pid, pid);
    return error_set(error, ERROR_FAILED,
                     "there is no process %u: if it has ended, try `profctl dump --pid %u`", pid,
                     pid);
}

/* Reads the owner from /proc if it can. The kernel sends no event when a process changes its uid,
 * so `identity` may be stale for a process that has not been sampled since. */
static bool check_access(const struct peer *peer, const struct identity *identity, uint32_t pid,
                         GError **error)
{
    uint32_t uid = identity->uid;
    bool dumpable = identity->dumpable;
    struct procfs_status status;
    if (procfs_read_status(identity->pid, &status)) {
        uid = status.effective_uid;
        enum procfs_dumpable found = procfs_read_dumpable(&status);
        if (found != PROCFS_DUMPABLE_UNKNOWN)
            dumpable = found == PROCFS_DUMPABLE;
    }
    return peer_may_see(peer, uid, dumpable) ||
           error_set(error, ERROR_FAILED, "process %u %s: use sudo, or join group profd", pid,
                     uid == peer->uid ? "is setuid or not dumpable"
                                      : "belongs to another user, or is setuid");
}

bool follow_target_find(const struct recorder *recorder, const struct peer *peer,
                        const Profd__FollowRequest *request, struct followed_process *target,
                        GError **error)
{
    if (request->wall && !request->pid)
        return error_set(error, ERROR_FAILED,
                         "--wall is for one process and its children: name one");
    if (!request->pid) {
        *target =
            (struct followed_process){.frequency_hz = recorder_state(recorder).sampler.base_hz};
        return true;
    }

    uint32_t frequency_hz = request->frequency_hz ? request->frequency_hz : FOLLOW_DEFAULT_HZ;
    if (frequency_hz > FREQUENCY_MAX_HZ)
        return error_set(error, ERROR_FAILED, "%u Hz is too much: ask for at most %d", frequency_hz,
                         FREQUENCY_MAX_HZ);
    if (frequency_hz > UNPRIVILEGED_MAX_HZ && !peer->privileged)
        return error_set(error, ERROR_FAILED, "%u Hz needs root or group profd: ask for at most %d",
                         frequency_hz, UNPRIVILEGED_MAX_HZ);

    const struct process *process = find_process(recorder, peer, request->pid, error);
    if (!process)
        return false;
    const struct identity *identity = process->identity;
    if (!check_access(peer, identity, request->pid, error))
        return false;
    *target = (struct followed_process){identity->pid, identity->start_ns, frequency_hz,
                                        request->children, request->wall};
    return true;
}
