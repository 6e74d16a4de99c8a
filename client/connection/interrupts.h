/* Turns SIGINT, SIGQUIT, SIGTERM and SIGHUP into a descriptor to poll, so that an interrupted
 * command can still show the samples that it has. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#include "common/scoped.h"

struct interrupts {
    int fd; /* readable while a signal is pending */
    sigset_t earlier_mask;
};

struct interrupt {
    int signal;
    bool from_terminal; /* the whole foreground process group also received it */
};

struct interrupts *interrupts_catch(GError **error);
/* Discards pending signals, and restores the signal mask, so that later signals end the program. */
void interrupts_free(struct interrupts *interrupts);
DEFINE_SCOPED(interrupts, interrupts_free)

/* Takes one pending signal. Returns false if there is none. */
bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt);
