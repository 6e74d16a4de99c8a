/* The argument of --focus, --hide, --collapse, --skip and --highlight. A pattern is one or more
 * steps, separated by semicolons. Each step matches a function, a module or a named set. */
#pragma once

#include <glib.h>

#include "client/filter/function-query.h"
#include "common/stream/dictionary.h"

#define PATTERN_MAX_BYTES STRING_MAX_BYTES
/* The limit applies to the sum over all of a view's patterns. */
#define PATTERN_MAX_STEPS 1024

#define PATTERN_MODULE_PREFIX "module:"
/* The named sets: the code of standard-library.h, and that together with the kernel. */
#define PATTERN_STANDARD "@std"
#define PATTERN_SYSTEM "@system"

enum pattern_effect {
    PATTERN_FOCUS,
    PATTERN_HIDE,
    PATTERN_COLLAPSE,
    PATTERN_SKIP,
    PATTERN_HIGHLIGHT,
};

/* Every terminal has these colours. Highlights with no stated colour get them in this order. */
enum colour {
    COLOUR_NONE,
    COLOUR_CYAN,
    COLOUR_YELLOW,
    COLOUR_GREEN,
    COLOUR_RED,
    COLOUR_MAGENTA,
    COLOUR_BLUE,
    COLOUR_COUNT,
};

struct pattern {
    enum pattern_effect effect;
    enum colour colour; /* only a highlight has one */
    char *text;         /* as typed, without its colour */
    char **steps;       /* a chain of direct calls, outermost first */
    guint step_count;
    GPtrArray *queries; /* struct function_query *: one for each step */
};

/* Parses `typed` and appends it to `patterns`, an array from patterns_new(). A duplicate is not
 * appended, but may change the colour. Fails with ERROR_USAGE. */
bool patterns_add(GPtrArray *patterns, enum pattern_effect effect, const char *typed,
                  GError **error);
GPtrArray *patterns_new(void);

/* Returns text that patterns_add() parses to the same pattern. The caller frees the text. */
char *pattern_spell(const struct pattern *pattern);
/* Returns the glob of a step such as "module:libc*", or NULL for any other step. */
const char *pattern_step_module(const char *step);
/* Returns how closely one step matches the function, on the scale of function_query_fit(). */
unsigned pattern_step_fit(const struct pattern *pattern, guint step,
                          const struct function *function);
/* Returns the lowest fit among `functions` (const struct function *). The step selects the
 * functions that have this fit. */
unsigned pattern_closest_fit(const struct pattern *pattern, guint step, const GPtrArray *functions);

/* Returns the name of the flag without its dashes, such as "hide". */
const char *pattern_effect_name(enum pattern_effect effect);
const char *colour_name(enum colour colour);
