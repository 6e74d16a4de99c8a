/* The daemon's log: standard error, with priorities when that is the journal. */
#pragma once

#include <glib.h>
#include <syslog.h>

/* One line. Control characters are escaped, so arguments may be hostile. Any thread may call. */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Drops lines that are less urgent than `priority`. */
void log_set_threshold(int priority);
