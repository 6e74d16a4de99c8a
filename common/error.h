/* Errors are GErrors. A message is one line, which gives the cause and the user's next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PROFD_ERROR (profd_error_quark())
GQuark profd_error_quark(void);

/* The codes are negative, because an error that is made from errno has that number as its code. */
enum error_code {
    ERROR_FAILED = -1,
    ERROR_USAGE = -2,     /* the user typed something wrong */
    ERROR_DAMAGED = -3,   /* the input breaks its format */
    ERROR_CUT_SHORT = -4, /* the input ends too soon */
    ERROR_TOO_NEW = -5,   /* a later release wrote the input */
    ERROR_RESTART = -6,   /* the service manager must restart the program */
};

/* Returns NULL, so that a function that returns a pointer or a bool can `return error_set(...)`. */
void *error_set(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Like error_set(), but appends ": " and the text of errno. */
void *error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns whether `result` is a negated errno, which is how sd-event reports failure. If so, it
 * sets errno, which sd-event may not have done. */
bool error_is_negated(int result);
