#include "daemon/query/peer.h"

#include <glib.h>
#include <grp.h>
#include <sys/socket.h>

#include "daemon/os/procfs/process.h"

gid_t peer_privileged_group(void)
{
    const struct group *group = getgrnam("profd");
    return group ? group->gr_gid : NO_GROUP;
}

static bool has_supplementary_group(int fd, gid_t group)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    g_autofree gid_t *groups = g_malloc(size);
    if (!size || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

/* A peer with no PID is outside the daemon's PID namespace, and is shown the daemon's PIDs. */
static uint32_t namespace_without_blocking(pid_t pid)
{
    struct procfs_status status = {0};
    if (pid && !procfs_read_status(pid, &status))
        return PID_NAMESPACE_UNKNOWN;
    return status.nesting ? PID_NAMESPACE_UNREAD : 0;
}

uint32_t peer_read_pid_namespace(uint32_t pid, int64_t accepted_ns)
{
    struct procfs_status status;
    struct procfs_origin origin;
    /* A process that started after the peer was accepted has only reused its PID. */
    bool is_read = procfs_read_status(pid, &status) &&
                   procfs_read_origin(pid, status.nesting, &origin) &&
                   origin.start_ns <= accepted_ns && origin.innermost_namespace;
    return is_read ? origin.innermost_namespace : PID_NAMESPACE_UNKNOWN;
}

bool peer_identify(int fd, gid_t privileged_group, struct peer *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return false;
    *peer = (struct peer){
        .uid = credentials.uid,
        .pid = credentials.pid,
        .pid_namespace = namespace_without_blocking(credentials.pid),
        .privileged = credentials.uid == 0 || credentials.gid == privileged_group ||
                      has_supplementary_group(fd, privileged_group),
    };
    return true;
}

bool peer_may_see(const struct peer *peer, uint32_t uid, bool dumpable)
{
    return peer->privileged || (uid == peer->uid && dumpable);
}

int peer_level(const struct peer *peer, const struct nested_id *nested)
{
    if (!peer->pid_namespace)
        return LEVEL_OURS;
    for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
        if (nested[level].pid_namespace == peer->pid_namespace)
            return level;
    return LEVEL_OUTSIDE;
}
