/* Lengths of time as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "250ms", "1.5m", "1h30m", "2 hours and 5 min", "1:30:00", "PT90S"; a bare number is seconds. At
 * most 100 years. Fails with ERROR_USAGE. */
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);

/* Whether the text says its unit, and is no bare number. */
bool duration_has_unit(const char *text);

/* A copy in which any run of blanks is one plain space, with none at the ends, and a typographic
 * minus is plain. Text that is pasted has these. */
char *duration_plain_text(const char *text);
