/* Errors are values that carry their message: one line, with the cause and the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PROFD_ERROR (profd_error_quark())
GQuark profd_error_quark(void);

/* Negative, because an error made from errno has that number as its code. */
enum error_code {
    ERROR_FAILED = -1,
    ERROR_USAGE = -2,     /* the user typed something wrong */
    ERROR_DAMAGED = -3,   /* foreign bytes break their format */
    ERROR_CUT_SHORT = -4, /* foreign bytes end too soon */
    ERROR_TOO_NEW = -5,   /* a later release wrote them */
    ERROR_RESTART = -6,   /* only the service manager can mend it, by starting the program again */
};

/* Both return NULL, for `return error_set(...)` from a function that returns a pointer or bool. */
void *error_set(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends ": " and the text of errno. */
void *error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether `result` is a negated errno, as sd-event returns. If so it sets errno, as that may not.
 */
bool error_is_negated(int result);
