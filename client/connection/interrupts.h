/* Turns Ctrl-C and its kin into something to poll for, so that what was gathered is still shown. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#include "common/scoped.h"

struct interrupts {
    int fd; /* readable while one is waiting */
    sigset_t earlier_mask;
};

struct interrupt {
    int signal;
    bool from_terminal; /* so the whole foreground process group has got it */
};

struct interrupts *interrupts_catch(GError **error);
/* Drops those that are waiting. Later ones end the program again. */
void interrupts_free(struct interrupts *interrupts);
DEFINE_SCOPED(interrupts, interrupts_free)

/* False when none is waiting. */
bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt);
