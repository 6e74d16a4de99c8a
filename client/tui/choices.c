#include "client/tui/choices.h"

#include "common/container-id.h"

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
        .by = GROUPING_COUNT,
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
    choices_remove_picks(choices);
    g_queue_clear_full(&choices->earlier, free_state);
}

void choices_remember(struct choices *choices)
{
    struct choices *state = g_new(struct choices, 1);
    choices_init(state, filters_new(), choices->window);
    add_filters(state->filters, choices->filters, NULL);
    state->has_focused = choices->has_focused;
    state->by = choices->by;
    state->hides_waits = choices->hides_waits;
    state->shows_idle = choices->shows_idle;
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        state->picks[by] = g_strdup(choices->picks[by]);
    state->container_of_label = g_strdup(choices->container_of_label);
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
    choices_remove_picks(choices);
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

static enum grouping pick_of(enum grouping by)
{
    return consumers_are_labels(by) ? GROUP_BY_LABEL : by;
}

/* `except` is the grouping whose pick is left out, or GROUPING_COUNT. */
static void apply_picks(const struct choices *choices, struct filters *filters,
                        enum grouping except)
{
    for (enum grouping by = 0; by < GROUPING_COUNT; by++) {
        const char *name = by == except ? NULL : choices->picks[by];
        const char *container = choices->container_of_label;
        if (by == GROUP_BY_CONTAINER && by != except && except != GROUP_BY_LABEL && !name &&
            container)
            name = *container ? container : CONTAINER_NONE;
        g_free(filters->only_groups[by]);
        filters->only_groups[by] = g_strdup(name);
    }
}

void choices_lift_pick(const struct choices *choices, struct filters *filters)
{
    apply_picks(choices, filters, pick_of(filters->by));
}

bool choices_has_pick(const struct choices *choices, enum grouping by,
                      const struct consumer *consumer)
{
    return g_strcmp0(choices->picks[pick_of(by)], consumer->name) == 0 &&
           (!consumers_are_labels(by) ||
            strcmp(choices->container_of_label ?: consumer->container, consumer->container) == 0);
}

void choices_toggle_pick(struct choices *choices, enum grouping by, const struct consumer *consumer)
{
    bool was_picked = choices_has_pick(choices, by, consumer);
    g_free(choices->picks[pick_of(by)]);
    choices->picks[pick_of(by)] = was_picked ? NULL : g_strdup(consumer->name);
    if (consumers_are_labels(by) || by == GROUP_BY_CONTAINER)
        g_clear_pointer(&choices->container_of_label, g_free);
    if (consumers_are_labels(by) && !was_picked)
        choices->container_of_label = g_strdup(consumer->container);
}

bool choices_have_picks(const struct choices *choices)
{
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        if (choices->picks[by])
            return true;
    return false;
}

void choices_remove_picks(struct choices *choices)
{
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        g_clear_pointer(&choices->picks[by], g_free);
    g_clear_pointer(&choices->container_of_label, g_free);
}

bool choices_want_waits(const struct choices *choices, const struct filters *given)
{
    return !choices->hides_waits && (given->wall || choices->filters->wall);
}

void choices_show_waits(struct choices *choices, bool with_idle)
{
    choices->hides_waits = false;
    choices->shows_idle = with_idle;
    choices->filters->wall = true;
    choices->filters->no_idle = !with_idle;
}

void choices_hide_waits(struct choices *choices)
{
    choices->hides_waits = true;
    choices->filters->wall = choices->filters->no_idle = false;
    choices->filters->reasons = 0;
}

static void apply_waits(const struct choices *choices, struct filters *filters)
{
    filters->wall &= !choices->hides_waits;
    filters->no_idle = !choices->shows_idle;
    filters->reasons = choices->hides_waits ? 0 : choices->filters->reasons ?: filters->reasons;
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
    if (choices->by != GROUPING_COUNT)
        filters->by = choices->by;
    else if (given->by != GROUP_BY_PROCESS)
        filters->by = given->by;
    apply_waits(choices, filters);
    apply_picks(choices, filters, GROUPING_COUNT);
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

/* Removes the pattern, or moves a highlight to its next colour. False if there is no such pattern.
 */
static bool advance_pattern(GPtrArray *patterns, enum pattern_effect effect, const char *text)
{
    for (guint i = 0; i < patterns->len; i++) {
        struct pattern *pattern = patterns->pdata[i];
        if (pattern->effect != effect || strcmp(pattern->text, text) != 0)
            continue;
        if (effect != PATTERN_HIGHLIGHT || ++pattern->colour == COLOUR_COUNT)
            g_ptr_array_remove_index(patterns, i);
        return true;
    }
    return false;
}

bool choices_toggle_patterns(struct choices *choices, enum pattern_effect effect, char **texts,
                             GError **error)
{
    GPtrArray *patterns = choices->filters->patterns;
    bool existed = false;
    for (char **text = texts; *text; text++)
        existed |= advance_pattern(patterns, effect, *text);
    if (existed)
        return true;
    if (effect == PATTERN_FOCUS) {
        remove_focuses(patterns);
        choices->has_focused = true;
    }
    const char *colour = colour_name(unused_colour(patterns));
    for (char **text = texts; *text; text++) {
        g_autofree char *typed =
            g_strconcat(*text, effect == PATTERN_HIGHLIGHT ? "=" : NULL, colour, NULL);
        if (!patterns_add(patterns, effect, typed, error))
            return false;
    }
    return true;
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
