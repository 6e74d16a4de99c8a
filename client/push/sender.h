/*
 * Sends an interval's uploads, many at a time. Each has a request of its own. Given a batch,
 * Pyroscope stores the series that it likes and answers with one error that names none of the
 * others, so a retry would count samples twice and giving up would lose an unknown part.
 */
#pragma once

#include "client/push/cursor.h"
#include "client/push/endpoint.h"

struct tally {
    unsigned profiles;
    uint64_t samples;
};

/* What came of one pass over the uploads that were not done. */
struct pass {
    struct tally accepted;
    struct tally refused;
    struct tally too_old;
    unsigned invalid_count; /* how many of `refused` were not refused for a limit */
    const struct upload *first_refused;
    GError *refusal; /* why `first_refused` was */
    GError *failure; /* why some uploads are still not done, or NULL */
    bool is_permanent;
    int64_t pause_ns; /* the longest Retry-After */
};

void pass_free(struct pass *pass);
DEFINE_SCOPED(pass, pass_free)

/* Borrows the endpoint. A pass starts no more requests once `interrupt_fd` is readable. */
struct sender *sender_new(struct endpoint *endpoint, int interrupt_fd);
void sender_free(struct sender *sender);
DEFINE_SCOPED(sender, sender_free)

/* Marks in `position` each upload that the store accepts, or will never accept. */
struct pass *sender_send(struct sender *sender, const GPtrArray *uploads,
                         struct position *position);
