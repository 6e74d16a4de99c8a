/* Resolves the function name that the user gives to `callers` or `source`. */
#pragma once

#include "client/model/view.h"

/* The error domain for a function that was sampled but that the filters remove. */
#define FUNCTION_LEFT_OUT (g_quark_from_static_string("profd-function-left-out"))

/*
 * Returns the id of the one function that `typed` selects (see function-query.h), or 0 on error.
 * Only functions that the view shows are considered. Of those, a function that the view folds out
 * of some stacks is chosen only if no other matches.
 *
 * If no function matches, the error suggests similar names. If several match, the error lists them
 * in a form that can be typed.
 */
uint32_t function_lookup(const struct view *view, const char *typed, GError **error);
