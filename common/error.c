#include "common/error.h"

#include <errno.h>

GQuark profd_error_quark(void)
{
    return g_quark_from_static_string("profd");
}

void *error_set(GError **error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PROFD_ERROR, code, format, arguments));
    va_end(arguments);
    return NULL;
}

bool error_is_negated(int result)
{
    if (result < 0)
        errno = -result;
    return result < 0;
}

void *error_from_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, PROFD_ERROR, cause, "%s: %s", action, g_strerror(cause));
    return NULL;
}
