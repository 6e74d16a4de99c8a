/* What the names of well-known functions and programs say about a wait inside them. */
#pragma once

#include <stdbool.h>

enum wait_meaning {
    MEANING_NONE,
    MEANING_IDLE,    /* it waits for work, and so does all that it calls */
    MEANING_LOOP,    /* it polls for work, and may also call that work */
    MEANING_HELD_UP, /* it has work, and cannot go on */
};

enum wait_meaning waiting_function_meaning(const char *name);

/* True if the function only sleeps, although the kernel sees a wait for a lock. */
bool waiting_function_sleeps(const char *name);

/* Returns a bit for each enum wait_reason that is this program's normal state. A shell waits for
 * its children, whose own time says why. */
unsigned waiting_program_idle_reasons(const char *name);
