/*
 * Matches typed text against functions. Patterns, `callers` and `source` all use this syntax:
 *
 *   [MODULE:]NAME[(PARAMETERS)][ (FILE[:LINE])][_[k]]
 *
 * NAME is a whole name, a glob on whole names, or the last components of a name, with or without
 * template arguments, also in the plainer forms of name-spellings.h. Each function gets a "fit",
 * which is lower for a closer match, and the text selects the functions with the lowest fit. So
 * "read" selects a function named exactly "read" if there is one, and otherwise File::read. A label
 * that a screen has shortened with an ellipsis also matches, with a worse fit. Last of all, a plain
 * NAME matches in any case for the languages that ignore case. MODULE is a base name, a module as a
 * screen shows it, or the end of a script's path.
 */
#pragma once

#include <limits.h>

#include "client/filter/function.h"
#include "common/scoped.h"

#define FIT_EXACT 0u
#define FIT_NONE UINT_MAX

struct function_query *function_query_new(const char *typed);
void function_query_free(struct function_query *query);
DEFINE_SCOPED(function_query, function_query_free)

/* Returns FIT_EXACT for the function's own label, higher values for looser matches, and FIT_NONE if
 * the text does not match. */
unsigned function_query_fit(const struct function_query *query, const struct function *function);

/* Returns the fit of "module:GLOB". A glob with a "/" matches a script's path, or its end. */
unsigned function_query_fit_module(const char *glob, const struct function *function);

/* Returns the name in the text, without its parameters and file. */
const char *function_query_name(const struct function_query *query);

/* Like fnmatch(3), except that a name always matches itself, and that a glob such as "[kernel]",
 * which is one pair of brackets, is taken literally. */
bool glob_matches(const char *glob, const char *name);
