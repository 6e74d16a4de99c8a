/* Finds the function that someone means by a name that they typed. */
#pragma once

#include "client/model/view.h"

/* The domain of the error for a function that was sampled, and that the filters leave out. */
#define FUNCTION_LEFT_OUT (g_quark_from_static_string("profd-function-left-out"))

/*
 * The id of the one function of the view that `typed` names (function-query.h), or 0. Only code
 * that the filters show counts.
 *
 * The error lists the nearest names when none fits, and the candidates, each as it can be typed,
 * when several do.
 */
uint32_t function_lookup(const struct view *view, const char *typed, GError **error);
