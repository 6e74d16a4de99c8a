/* Limits the patterns of a request, since the daemon tries each on every process or thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/request.pb-c.h"

/* `selection` may be NULL. */
bool pattern_limits_check(const Profd__Selection *selection, GError **error);
