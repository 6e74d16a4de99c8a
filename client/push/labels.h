/* Builds the labels that identify a series of profiles in the store. They follow the rules of both
 * Pyroscope and Parca. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "client/push/series-key.h"

/* The limit on --label options. Pyroscope accepts 30 labels, but profd and Pyroscope each add some
 * of their own. */
#define LABELS_MAX 20
#define LABEL_MAX_BYTES 1024

/* Checks the "NAME=VALUE" strings of --label. `settings` may be NULL. Fails with ERROR_USAGE. */
bool labels_check(char *const *settings, GError **error);

/* Returns a map from label names to values. Values are escaped to printable UTF-8. */
GTree *labels_new(const char *host, const struct dictionary *dictionary,
                  const struct series_key *key, char *const *settings);

/* Returns a text that tells the series apart: a line break and "NAME=VALUE" for each label. */
char *labels_join(GTree *labels);
