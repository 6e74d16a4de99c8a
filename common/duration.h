/* Lengths of time as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "250ms", "1.5m", "1h30m", "2 hours"; a bare number is seconds. At most 100 years. Fails with
 * ERROR_USAGE. */
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);
