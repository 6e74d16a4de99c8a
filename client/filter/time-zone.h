/* Time zones by the names that follow a time. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* "UTC", "Europe/Berlin", or an abbreviation. One that the local zone uses in the year around
 * `now_ns` has that meaning. Fails with ERROR_USAGE when it is unknown or ambiguous. */
GTimeZone *time_zone_find(const char *name, int64_t now_ns, GError **error);
