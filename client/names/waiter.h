/* Waits for a worker or a download. It shows what is being waited for, and lets the user stop. */
#pragma once

#include <stdint.h>

#include "client/connection/interrupts.h"

#define ACTIVITY_MAX_BYTES 256

/* The owner sets the first two fields, and zeros the rest. */
struct waiter {
    /* Shows a line of progress, which is not escaped, or erases it if `text` is NULL. */
    void (*show)(void *context, const char *text);
    void *context;

    char activity[ACTIVITY_MAX_BYTES];
    int signal; /* the signal that stopped a wait, or 0. No wait succeeds while it is set */

    /* private */
    struct interrupts *interrupts;
    int64_t show_at_ns;
};

void waiter_describe(struct waiter *waiter, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns true once `fd` is readable. Returns false at the deadline, or after a signal. Signals
 * stay caught until waiter_finish(). */
bool waiter_wait(struct waiter *waiter, int fd, int64_t deadline_ns);

/* Erases the progress, and stops catching signals. If `signal` is still set, it is raised again,
 * and so has its usual effect. */
void waiter_finish(struct waiter *waiter);
