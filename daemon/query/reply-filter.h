/*
 * Reduces a batch to what a peer asked for and may see, and translates PIDs into the peer's PID
 * namespace. An entry that the peer may see only in part, such as another user's ancestor process,
 * is added to the dictionary again without the hidden fields. A reply carries only the entries that
 * it refers to, so the original entry never leaves the daemon.
 */
#pragma once

#include "common/selection.h"
#include "common/stream/batch.h"
#include "daemon/query/peer.h"

/* Which processes a live stream is about, besides those given to reply_filter_add_target(). The
 * peer and its own descendants never follow from this rule. */
struct target_rule {
    const struct selection *selection; /* also the processes that match; borrowed, or NULL */
    int64_t since_ns;                  /* when the stream began */
    bool with_descendants;
};

/* Takes ownership of `selection`. A NULL `rule` means all processes. */
struct reply_filter *reply_filter_new(const struct peer *peer, struct selection *selection,
                                      const struct target_rule *rule);
/* Only for a filter with a rule, and before its first use. `pid` is the daemon's. */
void reply_filter_add_target(struct reply_filter *filter, uint32_t pid, int64_t start_ns);
/* `kinds` is a sum of enum sample_kind. At first it is SAMPLES_OF_CPU. */
void reply_filter_set_kinds(struct reply_filter *filter, unsigned kinds);
void reply_filter_free(struct reply_filter *filter);
DEFINE_SCOPED(reply_filter, reply_filter_free)

/* The filter caches its decisions by dictionary id. Call this before using another dictionary. */
void reply_filter_restart(struct reply_filter *filter);

/* The result is valid until the next call, and the caller may change it. */
struct batch *reply_filter_apply(struct reply_filter *filter, struct dictionary *dictionary,
                                 const struct batch *batch);
