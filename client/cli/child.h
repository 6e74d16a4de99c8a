/* Runs the command of `profctl record`. The child is forked first and waits before exec, so that
 * the daemon can sample it from its first instruction. */
#pragma once

#include <glib.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>

#include "common/scoped.h"

/* These are the exit statuses that a shell uses. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

struct child_setup {
    char **argv;
    const char *socket_path;   /* becomes the child's PROFD_SOCKET */
    const struct passwd *user; /* NULL to keep the current user */
    const sigset_t *signal_mask;
    bool stdout_to_stderr;
};

struct child {
    pid_t pid;
    int exit_fd;  /* readable once the child has exited */
    int start_fd; /* private */
    char *program;
};

struct child *child_hold(const struct child_setup *setup, GError **error);
/* If child_release() was never called, the child exits without running the command. Otherwise the
 * command keeps running. */
void child_free(struct child *child);
DEFINE_SCOPED(child, child_free)

/* Lets the child exec. If that fails, child_wait() returns the status that a shell would. */
bool child_release(struct child *child, GError **error);

/* Waits for the child, and returns its exit status as a shell would report it. */
int child_wait(struct child *child);
