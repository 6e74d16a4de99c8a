/* The running processes that a command line chooses, and what the daemon found for them. */
#pragma once

#include "client/connection/connection.h"
#include "client/filter/filters.h"

struct targets;

/*
 * `words` are PIDs and patterns. If there are none, the first of --pid, --tid and --process that
 * was given takes their place. Such a --pid or --process is removed from `filters`, which would
 * leave out its descendants. Patterns must also pass --unit, --container, --cgroup and --uid, and
 * without any of the above, those flags choose alone.
 */
struct targets *targets_new(char **words, struct filters *filters, GError **error);
void targets_free(struct targets *targets);
DEFINE_SCOPED(targets, targets_free)

/* `follow` then borrows from `targets`. */
void targets_fill_request(struct targets *targets, Profd__FollowRequest *follow);

/* Reads the first record of the reply. Returns the record after the daemon's Choice, or fails with
 * the nearest name to one that matches nothing. */
const Profd__Record *targets_read_choice(struct targets *targets, struct connection *connection,
                                         int interrupt_fd, GError **error);

/* The rest need targets_read_choice(). The caller frees the result. */

/* Returns a title for the profile, such as "nginx (pid 812)" or "nginx (5 processes)". */
char *targets_title(const struct targets *targets);
/* Returns a sentence that lists the processes, or NULL if the user gave the PID of the only one. */
char *targets_describe(const struct targets *targets);
/* Returns a warning that lists the given PIDs that the daemon did not find, or NULL. */
char *targets_describe_ended(const struct targets *targets);
