/* A peer is the process at the other end of a connection, as the kernel identifies it. This file
 * also decides which processes a peer may see. */
#pragma once

#include <sys/types.h>

#include "common/stream/dictionary.h"

#define NO_GROUP ((gid_t)-1)
/* No namespace has these inode numbers, so a peer with either is shown no process. */
#define PID_NAMESPACE_UNKNOWN 1
#define PID_NAMESPACE_UNREAD 2 /* until peer_read_pid_namespace() is called */

struct peer {
    uint32_t uid;
    uint32_t pid;           /* in the daemon's PID namespace; 0 if the peer is outside it */
    uint32_t pid_namespace; /* its namespace's inode if nested in the daemon's; else 0 */
    bool privileged;        /* root, or in group profd */
};

/* Looks up the group profd. The lookup may block, so call this once, at the start. Returns NO_GROUP
 * if there is no such group. */
gid_t peer_privileged_group(void);

/* Fills in `peer` from the socket `fd`. It never blocks, so a peer in a nested PID namespace gets
 * PID_NAMESPACE_UNREAD. */
bool peer_identify(int fd, gid_t privileged_group, struct peer *peer);
/* Returns the inode of the peer's PID namespace, or PID_NAMESPACE_UNKNOWN. Blocks while the peer is
 * stuck in an exec. */
uint32_t peer_read_pid_namespace(uint32_t pid, int64_t accepted_ns);

bool peer_may_see(const struct peer *peer, uint32_t uid, bool dumpable);

/* peer_level() says which of a process's PIDs the peer uses. It returns an index into the process's
 * `nested` ids, or one of these values. */
enum {
    LEVEL_OURS = -1,    /* the peer uses the same PIDs as the daemon */
    LEVEL_OUTSIDE = -2, /* the process is outside the peer's PID namespace */
};
int peer_level(const struct peer *peer, const struct nested_id *nested);
