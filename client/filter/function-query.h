/*
 * The one rule by which typed text names functions, in patterns and in `callers` and `source`:
 *
 *   [MODULE:]NAME[(PARAMETERS)][ (FILE[:LINE])][_[k]]
 *
 * NAME is a whole name, a glob on whole names, or a name's last components, with or without
 * template arguments. Of all the functions that fit, the text means those that fit most closely.
 * So "read" is the function of that very name if there is one, and otherwise File::read.
 * A label that a screen has shortened with an ellipsis fits too, least closely.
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

/* From FIT_EXACT, which a function's label gets, through ever looser fits, to FIT_NONE. */
unsigned function_query_fit(const struct function_query *query, const struct function *function);

/* The name in the text, without parameters and file. */
const char *function_query_name(const struct function_query *query);

/* As fnmatch(3), but a name matches itself whatever it holds, and "[kernel]" nothing else. */
bool glob_matches(const char *glob, const char *name);
