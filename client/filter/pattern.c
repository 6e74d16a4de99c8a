#include "client/filter/pattern.h"

#include <string.h>

#include "client/filter/standard-library.h"
#include "common/error.h"

const char *pattern_effect_name(enum pattern_effect effect)
{
    static const char *const names[] = {"focus", "hide", "collapse", "skip", "highlight"};
    return names[effect];
}

const char *colour_name(enum colour colour)
{
    static const char *const names[] = {"", "cyan", "yellow", "green", "red", "magenta", "blue"};
    return names[colour];
}

static void pattern_free(void *element)
{
    struct pattern *pattern = element;
    g_free(pattern->text);
    g_strfreev(pattern->steps);
    g_ptr_array_unref(pattern->queries);
    g_free(pattern);
}
DEFINE_SCOPED(pattern, pattern_free)

GPtrArray *patterns_new(void)
{
    return g_ptr_array_new_with_free_func(pattern_free);
}

/* Splits "=COLOUR" off the text. Only a word counts as a colour, so "operator=" and
 * "operator==<int>" are left whole. */
static bool take_colour(struct pattern *pattern, GError **error)
{
    char *equals = strrchr(pattern->text, '=');
    g_autofree char *word = g_strstrip(g_strdup(equals ? equals + 1 : ""));
    if (!g_regex_match_simple("^#?[[:alnum:]]+$", word, G_REGEX_RAW, 0))
        return true;
    for (enum colour colour = COLOUR_NONE + 1; colour < COLOUR_COUNT; colour++)
        if (g_ascii_strcasecmp(word, colour_name(colour)) == 0)
            pattern->colour = colour;
    if (!pattern->colour)
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a colour: use red, green, yellow, blue, magenta or cyan",
                         word);
    *equals = '\0';
    return true;
}

static bool split_steps(struct pattern *pattern, GError **error)
{
    pattern->steps = g_strsplit(g_strstrip(pattern->text), ";", -1);
    pattern->step_count = g_strv_length(pattern->steps);
    bool whole = pattern->step_count > 0;
    for (char **step = pattern->steps; *step; step++)
        whole &= *g_strstrip(*step) && strcmp(*step, PATTERN_MODULE_PREFIX) != 0;
    if (!whole)
        return error_set(
            error, ERROR_USAGE,
            "--%s '%s' lacks a name: give a function, module:GLOB, or a path such as a;b",
            pattern_effect_name(pattern->effect), pattern->text);
    return true;
}

bool patterns_add(GPtrArray *patterns, enum pattern_effect effect, const char *typed,
                  GError **error)
{
    if (strlen(typed) > PATTERN_MAX_BYTES)
        return error_set(error, ERROR_USAGE, "a pattern has over %d bytes: shorten it with *",
                         PATTERN_MAX_BYTES);
    scoped(pattern) pattern = g_new0(struct pattern, 1);
    pattern->effect = effect;
    pattern->text = g_strdup(typed);
    pattern->queries = g_ptr_array_new_with_free_func((GDestroyNotify)function_query_free);
    if ((effect == PATTERN_HIGHLIGHT && !take_colour(pattern, error)) ||
        !split_steps(pattern, error))
        return false;

    guint steps = pattern->step_count;
    guint highlights = 0;
    for (guint i = 0; i < patterns->len; i++) {
        struct pattern *earlier = patterns->pdata[i];
        if (earlier->effect == effect && strcmp(earlier->text, pattern->text) == 0) {
            earlier->colour = pattern->colour ?: earlier->colour;
            return true;
        }
        steps += earlier->step_count;
        highlights += earlier->effect == PATTERN_HIGHLIGHT;
    }
    if (steps > PATTERN_MAX_STEPS)
        return error_set(error, ERROR_USAGE, "the patterns have over %d names: join some with *",
                         PATTERN_MAX_STEPS);
    for (char **step = pattern->steps; *step; step++)
        g_ptr_array_add(pattern->queries, function_query_new(*step));
    if (effect == PATTERN_HIGHLIGHT && !pattern->colour)
        pattern->colour = COLOUR_NONE + 1 + highlights % (COLOUR_COUNT - 1);
    g_ptr_array_add(patterns, g_steal_pointer(&pattern));
    return true;
}

char *pattern_spell(const struct pattern *pattern)
{
    return g_strconcat(pattern->text, pattern->colour ? "=" : "", colour_name(pattern->colour),
                       NULL);
}

const char *pattern_step_module(const char *step)
{
    /* "module::name" is a C++ or Rust name, and not the prefix "module:". */
    size_t length = strlen(PATTERN_MODULE_PREFIX);
    return g_str_has_prefix(step, PATTERN_MODULE_PREFIX) && step[length] != ':' ? step + length
                                                                                : NULL;
}

unsigned pattern_step_fit(const struct pattern *pattern, guint step,
                          const struct function *function)
{
    const char *text = pattern->steps[step];
    if (function->kind != FUNCTION_USER && function->kind != FUNCTION_KERNEL) {
        /* A process name matches only in a pattern of several steps, such as "nginx;main", which is
         * how a line of folded stacks starts. */
        bool may_match = function->kind != FUNCTION_PROCESS || pattern->step_count > 1;
        /* --skip removes only code. */
        may_match &= pattern->effect != PATTERN_SKIP || step + 1 < pattern->step_count;
        return may_match && strcmp(text, function->name) == 0 ? FIT_EXACT : FIT_NONE;
    }
    bool is_system = strcmp(text, PATTERN_SYSTEM) == 0;
    if (is_system && function->kind == FUNCTION_KERNEL)
        return FIT_EXACT;
    if (is_system || strcmp(text, PATTERN_STANDARD) == 0)
        return function_is_standard(function) ? FIT_EXACT : FIT_NONE;
    if (pattern_step_module(text))
        return function_query_fit_module(pattern_step_module(text), function);
    return function_query_fit(pattern->queries->pdata[step], function);
}

unsigned pattern_closest_fit(const struct pattern *pattern, guint step, const GPtrArray *functions)
{
    unsigned closest = FIT_NONE;
    for (guint i = 0; i < functions->len && closest != FIT_EXACT; i++) {
        unsigned fit = pattern_step_fit(pattern, step, functions->pdata[i]);
        closest = MIN(closest, fit);
    }
    return closest;
}
