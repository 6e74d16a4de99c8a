#include "client/tui/choices.h"

#define UNDO_MAX 200

struct merge {
    struct filters *filters;
    GError *error;
};

static void add_filter(const char *key, const char *value, void *context)
{
    struct merge *merge = context;
    if (!merge->error)
        filters_set(merge->filters, key, value ?: "true", clock_unix_ns(), &merge->error);
}

static bool add_filters(struct filters *filters, const struct filters *more, GError **error)
{
    struct merge merge = {filters, NULL};
    if (more->since)
        add_filter("since", more->since->text, &merge);
    if (more->until)
        add_filter("until", more->until->text, &merge);
    filters_each(more, add_filter, &merge);
    if (merge.error)
        g_propagate_error(error, merge.error);
    return !merge.error;
}

void choices_init(struct choices *choices, struct filters *filters, struct time_window window)
{
    *choices = (struct choices){
        .filters = filters,
        .tids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .window = window,
    };
}

static void free_state(void *state)
{
    choices_clear(state);
    g_free(state);
}

void choices_clear(struct choices *choices)
{
    filters_free(choices->filters);
    g_array_unref(choices->tids);
    g_queue_clear_full(&choices->earlier, free_state);
}

void choices_remember(struct choices *choices)
{
    struct choices *state = g_new(struct choices, 1);
    choices_init(state, filters_new(), choices->window);
    add_filters(state->filters, choices->filters, NULL);
    state->has_focused = choices->has_focused;
    g_array_append_vals(state->tids, choices->tids->data, choices->tids->len);
    g_queue_push_head(&choices->earlier, state);
    if (choices->earlier.length > UNDO_MAX)
        free_state(g_queue_pop_tail(&choices->earlier));
}

bool choices_undo(struct choices *choices)
{
    g_autofree struct choices *state = g_queue_pop_head(&choices->earlier);
    if (!state)
        return false;
    filters_free(choices->filters);
    g_array_unref(choices->tids);
    state->earlier = choices->earlier;
    *choices = *state;
    return true;
}

static void remove_focuses(GPtrArray *patterns)
{
    for (guint i = patterns->len; i > 0; i--)
        if (((const struct pattern *)patterns->pdata[i - 1])->effect == PATTERN_FOCUS)
            g_ptr_array_remove_index(patterns, i - 1);
}

bool choices_replace_focus(const struct choices *choices)
{
    const GPtrArray *patterns = choices->filters->patterns;
    for (guint i = 0; i < patterns->len; i++)
        if (((const struct pattern *)patterns->pdata[i])->effect == PATTERN_FOCUS)
            return choices->has_focused;
    return false;
}

struct filters *choices_apply(const struct choices *choices, const struct filters *given,
                              bool with_threads, GError **error)
{
    scoped(filters) filters = filters_new();
    if (!add_filters(filters, given, error))
        return NULL;
    if (choices_replace_focus(choices))
        remove_focuses(filters->patterns);
    if (!add_filters(filters, choices->filters, error))
        return NULL;
    if (with_threads && choices->tids->len)
        g_array_append_vals(g_array_set_size(filters->selection->tids, 0), choices->tids->data,
                            choices->tids->len);
    return g_steal_pointer(&filters);
}

static enum colour unused_colour(const GPtrArray *patterns)
{
    unsigned used = 0;
    for (guint i = 0; i < patterns->len; i++)
        used |= 1U << ((const struct pattern *)patterns->pdata[i])->colour;
    for (enum colour colour = COLOUR_NONE + 1; colour < COLOUR_COUNT; colour++)
        if (!(used & 1U << colour))
            return colour;
    return COLOUR_NONE + 1;
}

bool choices_toggle_pattern(struct choices *choices, enum pattern_effect effect, const char *text,
                            GError **error)
{
    GPtrArray *patterns = choices->filters->patterns;
    for (guint i = 0; i < patterns->len; i++) {
        struct pattern *pattern = patterns->pdata[i];
        if (pattern->effect != effect || strcmp(pattern->text, text) != 0)
            continue;
        if (effect != PATTERN_HIGHLIGHT || ++pattern->colour == COLOUR_COUNT)
            g_ptr_array_remove_index(patterns, i);
        return true;
    }
    if (effect == PATTERN_FOCUS) {
        remove_focuses(patterns);
        choices->has_focused = true;
    }
    g_autofree char *typed = g_strconcat(text, effect == PATTERN_HIGHLIGHT ? "=" : NULL,
                                         colour_name(unused_colour(patterns)), NULL);
    return patterns_add(patterns, effect, typed, error);
}

static guint find_thread(const struct choices *choices, uint32_t tid)
{
    guint index = 0;
    while (index < choices->tids->len && g_array_index(choices->tids, uint32_t, index) != tid)
        index++;
    return index;
}

bool choices_has_thread(const struct choices *choices, uint32_t tid)
{
    return find_thread(choices, tid) < choices->tids->len;
}

void choices_toggle_thread(struct choices *choices, uint32_t tid)
{
    if (choices_has_thread(choices, tid))
        g_array_remove_index(choices->tids, find_thread(choices, tid));
    else
        g_array_append_val(choices->tids, tid);
}

/* A pattern is split at semicolons and stripped of spaces, so "?" has to stand for those. */
static bool needs_wildcard(const char *name, const char *at)
{
    return *at == ';' || (g_ascii_isspace(*at) && (at == name || !at[1]));
}

static bool can_match_literally(const char *name)
{
    for (const char *at = name; *at; at++)
        if (needs_wildcard(name, at))
            return false;
    return true;
}

static void append_literal(GString *text, const char *name)
{
    for (const char *at = name; *at; at++) {
        if (strchr("*?[\\", *at) || (at == name && g_str_has_prefix(name, "module:")))
            g_string_append_c(text, '\\');
        g_string_append_c(text, needs_wildcard(name, at) ? '?' : *at);
    }
}

static bool name_is_in_another_module(const struct view *view, uint32_t id)
{
    for (uint32_t other = 1; other <= view_function_count(view); other++)
        if (*view_function(view, other)->module &&
            strcmp(view_function(view, other)->module, view_function(view, id)->module) != 0 &&
            strcmp(view_function(view, other)->name, view_function(view, id)->name) == 0)
            return true;
    return false;
}

char *choices_path_pattern(const struct view *view, const GArray *functions)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < functions->len; i++) {
        uint32_t id = g_array_index(functions, uint32_t, i);
        const struct function *function = view_function(view, id);
        bool is_alone = functions->len == 1;
        if (text->len)
            g_string_append_c(text, ';');
        if (function->kind == FUNCTION_USER || function->kind == FUNCTION_KERNEL) {
            if (is_alone && name_is_in_another_module(view, id) &&
                can_match_literally(function->module))
                g_string_append_printf(text, "%s:", function->module);
            append_literal(text, function->name);
            const char *distinction = function_label(function) + strlen(function->name);
            if (!strchr(distinction, ';'))
                g_string_append(text, distinction);
        } else if (can_match_literally(function->name)) {
            g_string_append(text, function->name);
            if (is_alone && function->kind == FUNCTION_PROCESS)
                g_string_append(text, ";*");
        }
    }
    return g_string_free(text, FALSE);
}
