/* Builds the labels of a series, following the rules of both Pyroscope and Parca. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Pyroscope accepts 30 labels, and profd and Pyroscope each add some of their own. */
#define LABELS_MAX 20
#define LABEL_MAX_BYTES 1024

/* Checks the user's "NAME=VALUE" settings, which may be NULL. Fails with ERROR_USAGE. */
bool labels_check(char *const *settings, GError **error);

/* Returns a map from label names to values. `unit` may be empty. Values are escaped to printable
 * UTF-8. */
GTree *labels_new(const char *host, const char *unit, const char *process, char *const *settings);
