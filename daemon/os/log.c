#include "daemon/os/log.h"

#include <stdio.h>
#include <systemd/sd-journal.h>

static int threshold = LOG_INFO;

void log_set_threshold(int priority)
{
    threshold = priority;
}

void log_line(int priority, const char *format, ...)
{
    if (priority > threshold)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strescape(text, "\"");

    if (g_log_writer_is_journald(fileno(stderr)))
        sd_journal_print(priority, "%s", line);
    else
        fprintf(stderr, "profd: %s%s\n", priority == LOG_WARNING ? "warning: " : "", line);
}
