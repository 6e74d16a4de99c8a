#include "client/present/pattern-warning.h"

#include "client/analysis/nearest-function.h"

/* True if a step of the pattern fits a function that the view folds, and no other. */
static bool needs_folded_code(const struct view *view, const struct pattern *pattern)
{
    const GPtrArray *named = view_named_code(view);
    for (guint step = 0; view_folds_runtime(view) && step < pattern->step_count; step++) {
        if (pattern_closest_fit(pattern, step, view->contenders) != FIT_NONE)
            continue;
        for (guint i = 0; i < named->len; i++)
            if (view_folds(view, named->pdata[i]) &&
                pattern_step_fit(pattern, step, named->pdata[i]) != FIT_NONE)
                return true;
    }
    return false;
}

static bool fits_sampled_function(const struct view *view, const struct pattern *pattern,
                                  guint step)
{
    unsigned closest = pattern_closest_fit(pattern, step, view->contenders);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        unsigned fit = pattern_step_fit(pattern, step, view_function(view, id));
        if (fit != FIT_NONE && fit <= closest)
            return true;
    }
    return false;
}

static bool is_root(const struct view *view, const char *name)
{
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        const struct function *function = view_function(view, id);
        if (function->kind == FUNCTION_PROCESS && strcmp(function->name, name) == 0)
            return true;
    }
    return false;
}

static char *explain_step(const struct view *view, const struct pattern *pattern, guint step)
{
    const char *text = pattern->steps[step];
    bool is_skipped = pattern->effect == PATTERN_SKIP && step + 1 == pattern->step_count;
    bool is_marker = strcmp(text, "[off-cpu]") == 0 || strcmp(text, "[incomplete]") == 0;
    if (is_skipped && (is_marker || is_root(view, text)))
        return g_strdup("only a function can be skipped");
    if (is_marker)
        return g_strdup_printf("no stack has %s", text);
    if (is_root(view, text))
        return g_strdup("that is not a function: to choose a process, use --process");
    if (pattern_closest_fit(pattern, step, view->contenders) != FIT_NONE)
        return g_strdup_printf("'%s' was sampled, but not in this range or region", text);
    if (pattern_closest_fit(pattern, step, view_named_code(view)) != FIT_NONE)
        return g_strdup_printf("'%s' was sampled only in other processes or threads%s", text,
                               view->filters->no_inline ? ", or inlined: drop --no-inline" : "");
    g_autofree char *nearest = nearest_steps(view, pattern, step);
    if (nearest && pattern->step_count > 1)
        return g_strdup_printf("nearest to '%s': %s", text, nearest);
    if (nearest)
        return g_strdup_printf("nearest: %s", nearest);
    return g_strdup_printf(
        "'%s' must fit a whole name or its last components, so add * or see `profctl functions`%s",
        text, view_folds_runtime(view) ? "; a runtime's own code needs --show-runtime" : "");
}

static char *explain(const struct view *view, const struct pattern *pattern)
{
    for (guint step = 0; step < pattern->step_count; step++)
        if (!fits_sampled_function(view, pattern, step))
            return explain_step(view, pattern, step);
    return g_strdup("each step must call the next directly, as `profctl tree` shows them");
}

char *pattern_warning(const struct view *view, guint index, const char *origin)
{
    const struct summary *summary = &view->summary;
    if (!summary->samples && !summary->hidden_samples && !summary->unfocused_samples)
        return NULL;
    const struct pattern *pattern = view->patterns->pdata[index];
    const char *flag = pattern_effect_name(pattern->effect);
    if (needs_folded_code(view, pattern))
        return g_strdup_printf("--%s '%s' names " FOLDED_CODE, flag, pattern->text);
    if (view->tallies[index].matched)
        return NULL;
    g_autofree char *reason = explain(view, pattern);
    return g_strdup_printf("--%s '%s' matches nothing in %s: %s", flag, pattern->text, origin,
                           reason);
}
