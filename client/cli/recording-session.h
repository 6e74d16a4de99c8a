/* The part that `record` and `attach` share: receives live samples and shows progress,
 * until the recording ends. */
#pragma once

#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/targets.h"
#include "client/connection/connection.h"
#include "client/connection/interrupts.h"
#include "client/model/profile.h"

struct sampling_options {
    char *frequency;
    gboolean no_children;
};

static inline void sampling_options_clear(struct sampling_options *sampling)
{
    g_free(sampling->frequency);
}

typedef struct sampling_options SamplingOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SamplingOptions, sampling_options_clear)

/* clang-format off */
/* Expands to the sampling options, for a verb's table of GOptionEntry. */
#define SAMPLING_ENTRIES(sampling)                                                                \
    {"frequency", 'F', 0, G_OPTION_ARG_FILENAME, &(sampling).frequency,                           \
     "Samples a second: 999, or with privilege up to 10000", "HZ"},                                \
    {"no-children", 0, 0, G_OPTION_ARG_NONE, &(sampling).no_children,                             \
     "Leave out the processes that it starts", NULL}
/* clang-format on */

/* Copies the sampling options and --wall into `follow`. The caller chooses the processes. Fails
 * with ERROR_USAGE. */
bool sampling_options_apply(const struct sampling_options *sampling, const struct filters *filters,
                            Profd__FollowRequest *follow, GError **error);

struct recording_session {
    struct profile *profile;
    GError *failure; /* why the daemon's stream was cut short, or NULL */
    struct connection *connection;
    struct interrupts *interrupts;
    struct progress *progress;
    guint events_seen;
    bool was_suspended;
    int64_t began_ns; /* CLOCK_BOOTTIME */
};

/* Returns once the processes are being sampled. They are `targets`, or if that is NULL, `follow`'s.
 * `has_command` says that a command shares the terminal. Borrows `connection` and `interrupts`
 * until recording_session_stop(). */
struct recording_session *recording_session_begin(struct connection *connection,
                                                  struct interrupts *interrupts,
                                                  Profd__FollowRequest *follow,
                                                  struct targets *targets, bool has_command,
                                                  GError **error);
void recording_session_free(struct recording_session *session);
DEFINE_SCOPED(recording_session, recording_session_free)

/*
 * Receives samples until `exit_fd` is readable, or until `duration_ns` has passed (0 means no
 * limit). If `exit_fd` is -1, it also stops when the stream ends. On an interrupt, it sets
 * *interrupt and returns false.
 */
bool recording_session_run(struct recording_session *session, int exit_fd, int64_t duration_ns,
                           struct interrupt *interrupt);

/* Asks the daemon for the remaining samples, and waits for them. An interrupt ends the wait. */
void recording_session_stop(struct recording_session *session);

/* Prints or saves the profile, warns if it is cut short, and returns the exit status. */
int recording_session_present(const struct recording_session *session, struct output *output,
                              const char *origin);
