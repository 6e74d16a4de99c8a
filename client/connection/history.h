/* Reads a range of the daemon's history. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/selection.h"
#include "common/stream/detail.h"

struct profile;
struct sample_merger;

/* The `enough_samples` of a view. It gives every share to within about 0.3 points. */
#define HISTORY_ENOUGH_SAMPLES 100000
/* The same for totals. It gives a day of a busy machine in periods of 10 s. */
#define HISTORY_ENOUGH_TOTALS 300000
/* As `enough_samples`, this asks for the finest level that is left. */
#define HISTORY_FINEST UINT32_MAX

/* What to ask for. Times are Unix nanoseconds. */
struct history_request {
    int64_t since_ns;                  /* 0: from the start of history */
    int64_t until_ns;                  /* 0: until now */
    const struct selection *selection; /* may be NULL */
    enum detail detail;
    enum totals_key totals_key;
    bool wall;       /* with DETAIL_SAMPLES: waits too */
    bool waits_only; /* with `wall`: no samples of CPU time */
    /* request.proto describes the rest. */
    uint32_t enough_samples;
    uint32_t enough_regions;
    bool exact;
    bool no_lifecycle;
    bool no_regions;
    bool no_totals;
    bool pools_processes;
    bool progress;
};

/* Asks, and waits for the whole reply. Returns NULL if the reply never begins. If Ctrl-C or a
 * silent daemon interrupts the reply later, it returns the partial profile and also sets `error`.
 */
struct profile *history_fetch(const char *socket_path, struct history_request request,
                              GError **error);

/* Adds the reply to a profile from history_fetch() that has ended. */
bool history_fetch_more(const char *socket_path, struct history_request request,
                        struct profile *profile, GError **error);

/* A request of history_fetch_all(). Afterwards the caller owns `profile` and `error`, which are as
 * history_fetch() gives them. */
struct history_job {
    struct history_request request;
    struct sample_merger *merger; /* for the profile, which takes it; may be NULL */
    struct profile *profile;
    GError *error;

    /* private */
    double part_read;
};

/* Is told which part of the replies has been read, from 0 to 1. */
struct history_listener {
    void (*progress)(void *context, double part_read);
    void *context;
};

/* Like history_fetch(), for requests that the daemon answers at the same time. */
void history_fetch_all(const char *socket_path, struct history_job *jobs, size_t count,
                       struct history_listener listener);

/* Like history_fetch(), but does not wait. Read the answer with reply.h. */
struct connection *history_ask(const char *socket_path, struct history_request request,
                               GError **error);
