/* A store's HTTP endpoint, and what its answers mean. */
#pragma once

#include "client/push/uploads.h"

enum outcome {
    OUTCOME_ACCEPTED,
    OUTCOME_TRANSIENT, /* the same request may succeed later */
    OUTCOME_REFUSED,   /* it will never take this profile */
    OUTCOME_TOO_OLD,   /* nor any other of that time */
    OUTCOME_PERMANENT, /* nothing will succeed until someone mends a setting */
};

/* Checks the settings, and borrows them. Once `interrupt_fd` is readable, a request has a few
 * seconds left. */
struct endpoint *endpoint_new(const struct push_settings *settings, int interrupt_fd,
                              GError **error);
void endpoint_free(struct endpoint *endpoint);
DEFINE_SCOPED(endpoint, endpoint_free)

/* It holds no secret. */
const char *endpoint_url(const struct endpoint *endpoint);

/*
 * Sets `error` unless it was accepted, and *pause_ns to what the server asks for, or 0. A request
 * carries one profile because Pyroscope keeps the good part of a batch that it answers with an
 * error: sending that again would count it twice.
 */
enum outcome endpoint_send(struct endpoint *endpoint, const struct upload *upload,
                           int64_t *pause_ns, GError **error);
