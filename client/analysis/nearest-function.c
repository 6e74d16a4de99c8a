#include "client/analysis/nearest-function.h"

#include "client/filter/name-spellings.h"
#include "client/filter/nearest-word.h"
#include "common/compare.h"

#define NEAREST_LISTED 3
/* A longer label is suggested in its plainest spelling. */
#define LABEL_MAX_BYTES 60
#define PART_MIN_BYTES 3
#define SEPARATORS ":./$"

/* These are added to a distance, and so rank below any slip in the whole text. */
enum {
    BY_LAST_COMPONENT = 2 * WORD_MAX_BYTES,
    BY_PART = 2 * BY_LAST_COMPONENT,
};

struct suggestion {
    char *text;
    unsigned distance;
    int64_t weight_ns;
};

static void suggestion_clear(void *suggestion)
{
    g_free(((struct suggestion *)suggestion)->text);
}

static GArray *suggestions_new(void)
{
    GArray *suggestions = g_array_new(FALSE, FALSE, sizeof(struct suggestion));
    g_array_set_clear_func(suggestions, suggestion_clear);
    return suggestions;
}

static void suggest(GArray *suggestions, const char *text, unsigned distance, int64_t weight_ns)
{
    if (distance != WORD_FAR)
        g_array_append_vals(suggestions, &(struct suggestion){g_strdup(text), distance, weight_ns},
                            1);
}

static int compare_suggestions(const void *left_suggestion, const void *right_suggestion)
{
    const struct suggestion *left = left_suggestion;
    const struct suggestion *right = right_suggestion;
    return ORDER(left->distance, right->distance)
               ?: ORDER(right->weight_ns, left->weight_ns) ?: strcmp(left->text, right->text);
}

/* Lists only those that are about as near as the nearest. */
static char *list_suggestions(GArray *suggestions)
{
    g_array_sort(suggestions, compare_suggestions);
    const struct suggestion *sorted = (struct suggestion *)suggestions->data;
    const char *listed[NEAREST_LISTED + 1] = {0};
    guint count = 0;
    for (guint i = 0; i < suggestions->len && count < NEAREST_LISTED; i++)
        if (sorted[i].distance <= sorted[0].distance + 1 &&
            !g_strv_contains(listed, sorted[i].text))
            listed[count++] = sorted[i].text;
    g_autofree char *list = g_strjoinv("', '", (char **)listed);
    return count ? g_strdup_printf("'%s'", list) : NULL;
}

static const char *last_component(const char *name)
{
    const char *start = name + strlen(name);
    while (start > name && !strchr(SEPARATORS, start[-1]))
        start--;
    return start;
}

static unsigned distance_to_spelling(const char *typed, const char *spelling)
{
    g_autofree char *name = name_without_templates(spelling);
    unsigned least = word_distance(typed, name);
    size_t length = strlen(name);
    for (const char *at = name + length - MIN(length, WORD_MAX_BYTES);
         (at = strpbrk(at, SEPARATORS));) {
        at += strspn(at, SEPARATORS);
        unsigned distance = word_distance(typed, at);
        least = MIN(least, distance);
    }
    if (least != WORD_FAR)
        return least;
    least = word_distance(last_component(typed), last_component(name));
    if (least != WORD_FAR)
        return BY_LAST_COMPONENT + least;
    return strlen(typed) >= PART_MIN_BYTES && strcasestr(name, typed) ? BY_PART : WORD_FAR;
}

static unsigned distance_to(const char *typed, const struct function *function)
{
    unsigned least = distance_to_spelling(typed, function->name);
    g_auto(GStrv) spellings = name_spellings(function->name);
    for (char **spelling = spellings; *spelling; spelling++) {
        unsigned distance = distance_to_spelling(typed, *spelling);
        least = MIN(least, distance);
    }
    return least;
}

static char *without_stars(const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "*", -1);
    return g_strjoinv("", pieces);
}

static char *brief_label(const struct function *function)
{
    if (strlen(function_label(function)) <= LABEL_MAX_BYTES)
        return g_strdup(function_label(function));
    g_auto(GStrv) spellings = name_spellings(function->name);
    return name_without_templates(*spellings ?: function->name);
}

static void add_functions(GArray *suggestions, const struct view *view, const char *text,
                          bool shown_only)
{
    scoped(function_query) query = function_query_new(text);
    g_autofree char *name = name_without_templates(function_query_name(query));
    g_autofree char *typed = without_stars(name);
    g_autofree int64_t *weights_ns = view_function_weights(view);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        const struct function *function = view_function(view, id);
        if (!*function->module || (shown_only && !weights_ns[id]))
            continue;
        unsigned distance = distance_to(typed, function);
        g_autofree char *label = distance == WORD_FAR ? NULL : brief_label(function);
        suggest(suggestions, label, distance, weights_ns[id]);
    }
}

char *nearest_functions(const struct view *view, const char *typed)
{
    g_autoptr(GArray) suggestions = suggestions_new();
    add_functions(suggestions, view, typed, true);
    return list_suggestions(suggestions);
}

static void add_modules(GArray *suggestions, const struct view *view, const char *glob)
{
    g_autofree char *typed = without_stars(glob);
    g_autofree int64_t *weights_ns = view_function_weights(view);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        const char *module = view_function(view, id)->module;
        g_autofree char *stem = g_strndup(module, strcspn(module, "."));
        unsigned whole = word_distance(typed, module);
        unsigned by_stem = word_distance(typed, stem);
        g_autofree char *text = g_strconcat(PATTERN_MODULE_PREFIX, module, NULL);
        suggest(suggestions, text, MIN(whole, by_stem), weights_ns[id]);
    }
}

char *nearest_steps(const struct view *view, const struct pattern *pattern, guint step)
{
    g_autoptr(GArray) suggestions = suggestions_new();
    const char *typed = pattern->steps[step];
    if (pattern_step_module(typed)) {
        add_modules(suggestions, view, pattern_step_module(typed));
        return list_suggestions(suggestions);
    }
    add_functions(suggestions, view, typed, false);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        const struct function *other = view_function(view, id);
        bool can_start = !step && pattern->step_count > 1;
        if (!*other->module && (other->kind != FUNCTION_PROCESS || can_start))
            suggest(suggestions, other->name, word_distance(typed, other->name), INT64_MAX);
    }
    static const char *const sets[] = {PATTERN_STANDARD, PATTERN_SYSTEM};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        suggest(suggestions, sets[i], word_distance(typed + (*typed == '@'), sets[i] + 1),
                INT64_MAX);
    return list_suggestions(suggestions);
}
