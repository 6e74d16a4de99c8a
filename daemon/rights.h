/* Checks profd's capabilities at the start, so that a missing one gives a clear message instead of
 * an obscure failure later. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if an essential capability is missing. For any other missing capability, logs what will not
 * work. */
bool rights_check(GError **error);
