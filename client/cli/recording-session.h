/* What `record` and `attach` share: following a process, with progress, until something ends it. */
#pragma once

#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/connection/connection.h"
#include "client/connection/interrupts.h"
#include "client/model/profile.h"

struct sampling_options {
    char *frequency;
    gboolean wall;
    gboolean no_children;
};

static inline void sampling_options_clear(struct sampling_options *sampling)
{
    g_free(sampling->frequency);
}

typedef struct sampling_options SamplingOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SamplingOptions, sampling_options_clear)

/* clang-format off */
/* For a verb's table of GOptionEntry. */
#define SAMPLING_ENTRIES(sampling)                                                                \
    {"frequency", 0, 0, G_OPTION_ARG_FILENAME, &(sampling).frequency,                             \
     "Samples a second (999; root and group profd: up to 10000)", "HZ"},                               \
    {"wall", 0, 0, G_OPTION_ARG_NONE, &(sampling).wall, "Count time spent waiting too", NULL},    \
    {"no-children", 0, 0, G_OPTION_ARG_NONE, &(sampling).no_children,                             \
     "Leave out the processes that it starts", NULL}
/* clang-format on */

/* Fills in all of `follow` but its process. Fails with ERROR_USAGE. */
bool sampling_options_apply(const struct sampling_options *sampling, Profd__FollowRequest *follow,
                            GError **error);

struct recording_session {
    struct profile *profile;
    GError *failure; /* why no more samples will come, though the profile has not ended */
    struct connection *connection;
    struct interrupts *interrupts;
    struct progress *progress;
    guint events_seen;
    bool was_suspended;
    int64_t began_ns; /* from boot */
};

/* Returns once the process is being sampled. Borrows `connection` and `interrupts` until
 * recording_session_stop(). */
struct recording_session *recording_session_begin(struct connection *connection,
                                                  struct interrupts *interrupts,
                                                  Profd__FollowRequest *follow, GError **error);
void recording_session_free(struct recording_session *session);
DEFINE_SCOPED(recording_session, recording_session_free)

/*
 * Takes in samples until `exit_fd` is readable or, when that is -1, until the stream is over or
 * `duration_ns` (0: no limit) has passed. Returns false, and sets *interrupt, on an interrupt.
 */
bool recording_session_run(struct recording_session *session, int exit_fd, int64_t duration_ns,
                           struct interrupt *interrupt);

/* Asks for the last samples, and waits for them. Another interrupt ends the wait. */
void recording_session_stop(struct recording_session *session);

/* Prints or saves the profile, says why if it is cut short, and returns the exit status. */
int recording_session_present(const struct recording_session *session, struct output *output,
                              const char *origin);
