/* Times as people type them. A moment is parsed once, and resolved against the data later. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

/* From `since_ns` up to, but not including, `until_ns`. */
struct range {
    int64_t since_ns;
    int64_t until_ns;
};

/* "250ms", "1.5m", "1h30m", "2 hours"; a bare number is seconds. Fails with ERROR_USAGE. */
bool duration_parse(const char *text, int64_t *duration_ns, GError **error);
