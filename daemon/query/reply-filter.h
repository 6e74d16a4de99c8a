/*
 * Cuts a batch down to what a peer asked for and may see, in the peer's own PIDs. What is shown in
 * part, such as another user's ancestor, is added to the dictionary as an entry of its own. A reply
 * carries only the entries that it refers to, so the originals never leave the daemon.
 */
#pragma once

#include "common/selection.h"
#include "common/stream/batch.h"
#include "daemon/query/peer.h"

/* A process, by our own PID. */
struct target_process {
    uint32_t pid;
    int64_t start_ns;
    bool with_descendants;
};

/* Takes `selection`. `family` may be NULL, for all processes. */
struct reply_filter *reply_filter_new(const struct peer *peer, struct selection *selection,
                                      const struct target_process *target);
void reply_filter_free(struct reply_filter *filter);
DEFINE_SCOPED(reply_filter, reply_filter_free)

/* Call it when the dictionary is another one. */
void reply_filter_restart(struct reply_filter *filter);

/* The result is valid until the next call, and the caller may change it. */
struct batch *reply_filter_apply(struct reply_filter *filter, struct dictionary *dictionary,
                                 const struct batch *batch);
