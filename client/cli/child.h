/* The command that `record` runs. It is forked first and held, so that the daemon is following it
 * before its first instruction. */
#pragma once

#include <glib.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>

#include "common/scoped.h"

/* A shell's exit statuses. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

struct child_setup {
    char **argv;
    const char *socket_path;   /* for its PROFD_SOCKET */
    const struct passwd *user; /* NULL: ourselves */
    const sigset_t *signal_mask;
    bool stdout_to_stderr;
};

struct child {
    pid_t pid;
    int exit_fd;  /* readable once it has exited */
    int start_fd; /* private */
    char *program;
};

struct child *child_hold(const struct child_setup *setup, GError **error);
/* One that is still held exits without running anything; one that runs is left alone. */
void child_free(struct child *child);
DEFINE_SCOPED(child, child_free)

/* Lets it exec. After a failure, child_wait() gives the status that a shell would. */
bool child_release(struct child *child, GError **error);

/* Its exit status, as a shell gives it. */
int child_wait(struct child *child);
