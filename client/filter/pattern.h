/* What --focus, --hide, --collapse and --highlight name: a function, a module or a path. */
#pragma once

#include <glib.h>

#include "client/filter/function-query.h"
#include "common/stream/dictionary.h"

#define PATTERN_MAX_BYTES STRING_MAX_BYTES
/* Of all the patterns of a view together. */
#define PATTERN_MAX_STEPS 1024

enum pattern_effect {
    PATTERN_FOCUS,
    PATTERN_HIDE,
    PATTERN_COLLAPSE,
    PATTERN_HIGHLIGHT,
};

/* Those that every terminal has, in the order in which highlights get them by default. */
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
    char **steps;       /* each calls the next */
    guint step_count;
    GPtrArray *queries; /* struct function_query *: one for each step */
};

/* Appends to `patterns`, which has to be from patterns_new(), unless it is there already. Fails
 * with ERROR_USAGE. */
bool patterns_add(GPtrArray *patterns, enum pattern_effect effect, const char *typed,
                  GError **error);
GPtrArray *patterns_new(void);

/* What patterns_add() reads as the same pattern. The caller frees it. */
char *pattern_spell(const struct pattern *pattern);
/* As function_query_fit(). */
unsigned pattern_step_fit(const struct pattern *pattern, guint step,
                          const struct function *function);
/* The closest fit of any of `functions` (const struct function *). The step means those with it. */
unsigned pattern_closest_fit(const struct pattern *pattern, guint step, const GPtrArray *functions);

/* The flag without its dashes: "hide". */
const char *pattern_effect_name(enum pattern_effect effect);
const char *colour_name(enum colour colour);
