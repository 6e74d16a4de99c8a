/*
 * The daemon's log. It goes to the journal if standard error does, and to standard error otherwise.
 */
#pragma once

#include <glib.h>
#include <syslog.h>

/* Logs one line, from any thread. Control characters are escaped, so the arguments may be
 * hostile. */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Drops lines that are less urgent than `priority`. */
void log_set_threshold(int priority);
