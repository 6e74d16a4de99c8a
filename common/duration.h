/* Parses durations as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Accepts forms such as "250ms", "1.5m", "1h30m", "2 hours and 5 min", "1:30:00" and "PT90S". A
 * bare number is seconds. The limit is 100 years. Fails with ERROR_USAGE. */
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);

/* Returns false if the text is a bare number. */
bool duration_has_unit(const char *text);

/* Normalizes pasted text. Returns a copy in which each run of blanks is one ASCII space, the ends
 * have no blanks, and a typographic minus is "-". */
char *duration_plain_text(const char *text);
