/* Finds the function that someone means by a name that they typed. */
#pragma once

#include "client/analysis/view.h"

/*
 * The id of the one function of the view that `typed` names, or 0. The first of these readings that
 * fits any function decides: its exact name; that name without parameters, template arguments or
 * leading namespaces; a glob. Each may follow "MODULE:". Only code that the filters show counts.
 *
 * The error lists the nearest names when none fits, and the candidates, each as it can be typed,
 * when several do.
 */
uint32_t function_lookup(const struct view *view, const char *typed, GError **error);
