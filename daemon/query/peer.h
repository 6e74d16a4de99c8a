/* Who is at the other end of a connection, by the kernel's word, and what they may see. */
#pragma once

#include <sys/types.h>

#include "common/stream/dictionary.h"

#define NO_GROUP ((gid_t)-1)
/* No namespace has these inodes, so such a peer is shown nothing. */
#define PID_NAMESPACE_UNKNOWN 1
#define PID_NAMESPACE_UNREAD 2 /* until peer_read_pid_namespace() is called */

struct peer {
    uint32_t uid;
    uint32_t pid;           /* in our namespace; 0 when it is outside */
    uint32_t pid_namespace; /* when that lies below ours; else 0 */
    bool privileged;        /* root, or in group profd */
};

/* Looks up group profd, which may block: call it once, at the start. NO_GROUP if there is none. */
gid_t peer_privileged_group(void);

/* Never blocks, so a PID namespace below ours is left as PID_NAMESPACE_UNREAD. */
bool peer_identify(int fd, gid_t privileged_group, struct peer *peer);
/* Returns the inode of that namespace, or PID_NAMESPACE_UNKNOWN. Blocks while the peer is stuck in
 * an exec. */
uint32_t peer_read_pid_namespace(uint32_t pid, int64_t accepted_ns);

bool peer_may_see(const struct peer *peer, uint32_t uid, bool dumpable);

/* Which of a process's nested ids the peer knows it by: -1 for our own, -2 for none. */
enum {
    LEVEL_OURS = -1,
    LEVEL_OUTSIDE = -2
};
int peer_level(const struct peer *peer, const struct nested_id *nested);
