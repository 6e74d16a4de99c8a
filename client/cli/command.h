/* Declares profctl's verbs, and the functions with which they print to standard error. */
#pragma once

#include <glib.h>

/* The exit status for a wrong command line. */
#define EXIT_USAGE 2

/* argv[0] is the verb. Returns the exit status. */
typedef int command_function(int argc, char **argv);

command_function command_attach;
command_function command_callers;
command_function command_diff;
command_function command_dump;
command_function command_export;
command_function command_functions;
command_function command_mark;
command_function command_processes;
command_function command_push;
command_function command_record;
command_function command_regions;
command_function command_resume;
command_function command_source;
command_function command_status;
command_function command_suspend;
command_function command_timeline;
command_function command_top;
command_function command_tree;
command_function command_waits;

/* Flushes standard output. Returns `status`, or reports and returns a failure to write. */
int command_finish(int status);

/* The next three functions flush standard output, and then print one escaped line. */

/* Prints "profctl: MESSAGE". Returns EXIT_USAGE for ERROR_USAGE or a GOption error, and otherwise
 * EXIT_FAILURE. */
int command_fail(const GError *error);
/* Prints "profctl: warning: MESSAGE". */
void command_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Prints the message with no prefix. Use it to say what was saved, or what to try next. */
void command_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
