/* Looks up the name of a time zone that follows a typed time. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Accepts "UTC", a name such as "Europe/Berlin", or an abbreviation. An abbreviation that the local
 * zone has used in the year before `now_ns` gets its local meaning. Fails with ERROR_USAGE if the
 * name is unknown or ambiguous. */
GTimeZone *time_zone_find(const char *name, int64_t now_ns, GError **error);
