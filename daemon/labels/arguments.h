/*
 * Makes a label, such as "python3 billing.py", from a command line. Arguments may hold secrets, so
 * the label has one file, module or class, and in any doubt there is no label.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* It includes the terminator. */
#define LABEL_MAX_BYTES 160

/*
 * `bytes` holds the arguments, each with its terminator, and may end in the middle of one. The
 * first can be anything that the caller of exec chose. So it counts only if `name` agrees, which is
 * the process's name or that of its executable. Returns a new string, or NULL.
 */
char *label_from_arguments(const char *bytes, size_t size, const char *name);

/* True if label_from_arguments() may need more of a command line than these first bytes. */
bool arguments_may_give_label(const char *bytes, size_t size);
