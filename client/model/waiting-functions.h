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

/* True if the program waits for its children as its normal state. Their own time says why. */
bool waiting_program_is_shell(const char *name);
