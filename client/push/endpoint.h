/* Sends uploads over HTTP to a profile store (Pyroscope or Parca), and classifies the responses. */
#pragma once

#include "client/push/uploads.h"

enum outcome {
    OUTCOME_ACCEPTED,
    OUTCOME_TRANSIENT, /* the same request may succeed later */
    OUTCOME_LIMITED,   /* a 429 that does not say whether it is for this series or for all */
    OUTCOME_BARRED,    /* a limit keeps this series out until someone raises it */
    OUTCOME_REFUSED,   /* the store will never accept this profile */
    OUTCOME_TOO_OLD,   /* the store accepts no profile this old */
    OUTCOME_PERMANENT, /* no request will succeed until a setting is fixed */
};

/* Checks the settings, and borrows them. Once `interrupt_fd` is readable, requests in progress are
 * aborted after a few seconds. */
struct endpoint *endpoint_new(const struct push_settings *settings, int interrupt_fd,
                              GError **error);
void endpoint_free(struct endpoint *endpoint);
DEFINE_SCOPED(endpoint, endpoint_free)

/* The URL contains no secret, so it may be logged. */
const char *endpoint_url(const struct endpoint *endpoint);

struct answer {
    const struct upload *upload;
    guint number;
    enum outcome outcome;
    GError *cause;    /* NULL if the store accepted the upload */
    int64_t pause_ns; /* the server's Retry-After, or 0 */
};

void answer_free(struct answer *answer);
DEFINE_SCOPED(answer, answer_free)

/* Starts a request. Its answer, which has `upload` and `number` again, must be taken. */
void endpoint_start(struct endpoint *endpoint, const struct upload *upload, guint number);
/* Waits until any request that was started has ended. */
struct answer *endpoint_next(struct endpoint *endpoint);
