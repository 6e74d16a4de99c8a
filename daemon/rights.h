/* The capabilities that profd needs, checked before their lack can show as something else. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails without one that it cannot run without, and logs what the lack of each other costs. */
bool rights_check(GError **error);
