/* Sends uploads over HTTP to a profile store (Pyroscope or Parca), and classifies the responses. */
#pragma once

#include "client/push/uploads.h"

enum outcome {
    OUTCOME_ACCEPTED,
    OUTCOME_TRANSIENT, /* the same request may succeed later */
    OUTCOME_REFUSED,   /* the store will never accept this profile */
    OUTCOME_TOO_OLD,   /* the store accepts no profile this old */
    OUTCOME_PERMANENT, /* no request will succeed until a setting is fixed */
};

/* Checks the settings, and borrows them. Once `interrupt_fd` is readable, a request in progress is
 * aborted after a few seconds. */
struct endpoint *endpoint_new(const struct push_settings *settings, int interrupt_fd,
                              GError **error);
void endpoint_free(struct endpoint *endpoint);
DEFINE_SCOPED(endpoint, endpoint_free)

/* The URL contains no secret, so it may be logged. */
const char *endpoint_url(const struct endpoint *endpoint);

/*
 * Sends one upload. Sets `error` unless the store accepted it, and sets *pause_ns to the server's
 * Retry-After, or 0. Uploads are not batched, because Pyroscope stores the valid part of a batch
 * that it rejects, and a retry would count that part twice.
 */
enum outcome endpoint_send(struct endpoint *endpoint, const struct upload *upload,
                           int64_t *pause_ns, GError **error);
