/* The labels of a series, within the rules of both stores. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Pyroscope takes 30, of which some are ours and some its own. */
#define LABELS_MAX 20
#define LABEL_MAX_BYTES 1024

/* Checks the user's "NAME=VALUE" settings, which may be NULL. Fails with ERROR_USAGE. */
bool labels_check(char *const *settings, GError **error);

/* A tree of names to values. `unit` may be empty. Any bytes become printable UTF-8. */
GTree *labels_new(const char *host, const char *unit, const char *process, char *const *settings);
