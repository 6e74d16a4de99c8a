#include "client/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/present/escape.h"
#include "common/error.h"

static void print_line(const char *prefix, const char *text)
{
    g_autofree char *safe = escape_for_terminal(text);
    fflush(stdout);
    fprintf(stderr, "%s%s\n", prefix, safe);
}

int command_fail(const GError *error)
{
    print_line("profctl: ", error->message);
    bool is_usage =
        error->domain == G_OPTION_ERROR || g_error_matches(error, PROFD_ERROR, ERROR_USAGE);
    return is_usage ? EXIT_USAGE : EXIT_FAILURE;
}

int command_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    g_autoptr(GError) error = NULL;
    error_from_errno(&error, "cannot write to standard output");
    command_fail(error);
    return status ?: EXIT_FAILURE;
}

void command_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line("profctl: warning: ", text);
}

void command_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line("", text);
}
