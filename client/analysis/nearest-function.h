/* Suggests what a function's or module's name was meant to be, when it matches nothing. */
#pragma once

#include "client/model/view.h"

/* These return a list such as "'parse', 'Cart::parse'", nearest and then heaviest first, or NULL if
 * nothing is near. Each entry can be typed. The caller frees the list. */
char *nearest_functions(const struct view *view, const char *typed);
/* For one step of a pattern, which may also mean a module, a process or a set such as "@std". */
char *nearest_steps(const struct view *view, const struct pattern *pattern, guint step);
