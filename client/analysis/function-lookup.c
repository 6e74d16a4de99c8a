#include "client/analysis/function-lookup.h"

#include "common/error.h"

#define NEAREST_LISTED 3
#define CANDIDATES_LISTED 8
/* The edit distance uses at most this many bytes of a name, to bound its cost. */
#define COMPARED_BYTES 64

struct candidate {
    uint32_t id;
    const struct function *function;
    int64_t weight_ns; /* the time of the function's heaviest path */
    size_t distance;
};

static int compare_candidates(const void *left_candidate, const void *right_candidate)
{
    const struct candidate *left = left_candidate;
    const struct candidate *right = right_candidate;
    if (left->distance != right->distance)
        return left->distance < right->distance ? -1 : 1;
    if (left->weight_ns != right->weight_ns)
        return left->weight_ns > right->weight_ns ? -1 : 1;
    return function_compare(left->function, right->function);
}

static GArray *shown_code(const struct view *view)
{
    g_autofree int64_t *weights_ns = g_new0(int64_t, (size_t)view_function_count(view) + 1);
    for (uint32_t id = view_path_count(view); id > 0; id--) {
        const struct path *path = view_path(view, id);
        weights_ns[path->function] = MAX(weights_ns[path->function], MAX(path->total_ns, 1));
    }
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        struct candidate candidate = {id, view_function(view, id), weights_ns[id], 0};
        if (weights_ns[id] && *candidate.function->module)
            g_array_append_val(code, candidate);
    }
    return code;
}

static char *without_templates(const char *name)
{
    GString *plain = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (!depth && g_str_has_suffix(plain->str, "operator") && strchr("<>-", *at)) {
            size_t symbols = strspn(at, "<>-=");
            g_string_append_len(plain, at, (gssize)symbols);
            at += symbols - 1;
        } else if (*at == '<') {
            depth++;
        } else if (*at == '>' && depth) {
            depth--;
        } else if (!depth) {
            g_string_append_c(plain, *at);
        }
    }
    return g_strchomp(g_string_free(plain, FALSE));
}

/* Compares the query with the functions that the view folds, or with the others. */
static GArray *closest_candidates(const struct view *view, const GArray *code,
                                  const struct function_query *query, bool folded)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    unsigned closest = FIT_NONE;
    for (guint i = 0; i < code->len; i++) {
        const struct candidate *candidate = &g_array_index(code, struct candidate, i);
        if (view_folds(view, candidate->function) != folded)
            continue;
        unsigned fit = function_query_fit(query, candidate->function);
        if (fit < closest)
            g_array_set_size(found, 0);
        closest = MIN(closest, fit);
        if (fit == closest && fit != FIT_NONE)
            g_array_append_vals(found, candidate, 1);
    }
    return found;
}

/* Returns a sort key for suggestions. The key orders first by the fewest edits that make `typed` a
 * substring of `name`, ignoring case, and then by the length of `name`. */
static size_t distance_to(const char *typed, const char *name)
{
    size_t length = strnlen(typed, COMPARED_BYTES);
    size_t name_length = strlen(name);
    size_t edits[COMPARED_BYTES + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    size_t fewest = length;
    for (const char *at = name + name_length - MIN(name_length, COMPARED_BYTES); *at; at++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(typed[i - 1]) != g_ascii_tolower(*at));
            diagonal = edits[i];
            edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
        }
        fewest = MIN(fewest, edits[length]);
    }
    return fewest * STRING_MAX_BYTES + name_length;
}

static char *list_candidates(GArray *candidates, guint most, bool with_modules)
{
    g_array_sort(candidates, compare_candidates);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(candidates->len, most); i++) {
        const struct function *function = g_array_index(candidates, struct candidate, i).function;
        g_string_append_printf(list, "%s'%s%s%s'", i ? ", " : "",
                               with_modules ? function_shown_module(function) : "",
                               with_modules ? ":" : "", function_label(function));
    }
    return g_string_free(list, FALSE);
}

static void fail_unknown(GArray *code, const char *typed, const char *name, GError **error)
{
    if (!code->len) {
        error_set(error, ERROR_FAILED,
                  "no function '%s': no samples match; widen the range or drop a filter", typed);
        return;
    }
    for (guint i = 0; i < code->len; i++) {
        struct candidate *candidate = &g_array_index(code, struct candidate, i);
        const struct function *function = candidate->function;
        g_autofree char *plain = function->is_script ? NULL : without_templates(function->name);
        candidate->distance = distance_to(name, plain ?: function->name);
    }
    g_autofree char *nearest = list_candidates(code, NEAREST_LISTED, false);
    error_set(error, ERROR_FAILED,
              "no function '%s' in these samples; nearest: %s; `profctl functions` lists them all",
              typed, nearest);
}

/* Returns, for each dictionary stack, whether it holds a function that matches the query. Sets
 * *is_folded if the view folds such a function, and *is_inlined if --no-inline removes one. */
static bool *find_stacks(const struct view *view, const struct function_query *query,
                         bool *is_folded, bool *is_inlined)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct frame_table *table = frame_table_new(dictionary, true);
    uint32_t locations = dictionary_count(dictionary, ENTRY_LOCATION);
    g_autofree bool *is_at_location = g_new0(bool, (size_t)locations + 1);
    for (uint32_t id = 1; id <= locations; id++) {
        size_t count;
        const struct frame *frames = frame_table_expand(table, id, &count);
        for (size_t i = 0; i < count; i++) {
            const struct function *function = frame_table_function(table, frames[i].function);
            if (function_query_fit(query, function) == FIT_NONE)
                continue;
            bool is_removed = i > 0 && view->filters->no_inline;
            is_at_location[id] |= !is_removed;
            *is_inlined |= is_removed;
            *is_folded |= view_folds(view, frame_table_function(table, frames[0].function));
        }
    }
    frame_table_free(table);

    uint32_t stacks = dictionary_count(dictionary, ENTRY_STACK);
    bool *is_on_stack = g_new0(bool, (size_t)stacks + 1);
    for (uint32_t id = 1; id <= stacks; id++) {
        const struct stack_entry *stack = dictionary_stack(dictionary, id);
        is_on_stack[id] = is_on_stack[stack->parent] || is_at_location[stack->location];
    }
    return is_on_stack;
}

static const char *describe_verdict(enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_OUT_OF_RANGE:
        return "the time range: widen it";
    case VERDICT_UNSELECTED:
        return "the choice of processes and threads: widen it";
    case VERDICT_UNFOCUSED:
        return "--focus: drop or widen that filter";
    case VERDICT_HIDDEN:
        return "--hide: drop or narrow that filter";
    case VERDICT_SUSPENDED:
        return "the program, which had suspended profiling: add --include-suspended";
    case VERDICT_SHOWN:
        return "--collapse: drop or narrow that filter";
    default:
        return "a filter: drop it";
    }
}

/* Sets an error that names the filter which removes the function. If its samples are removed by
 * different filters, the error names the filter that is applied last. Returns false if the function
 * was never sampled. */
static bool explain_removal(const struct view *view, const char *typed,
                            const struct function_query *query, GError **error)
{
    bool is_folded = false;
    bool is_inlined = false;
    g_autofree bool *is_on_stack = find_stacks(view, query, &is_folded, &is_inlined);
    enum verdict verdict;
    bool is_filtered = view_best_verdict(view, is_on_stack, &verdict);
    if (is_filtered)
        g_set_error(error, FUNCTION_LEFT_OUT, ERROR_FAILED,
                    "'%s' was sampled, but is left out by %s%s", typed, describe_verdict(verdict),
                    is_folded ? "; where a script runs, only --show-runtime shows it" : "");
    else if (is_folded)
        g_set_error(error, FUNCTION_LEFT_OUT, ERROR_FAILED,
                    "'%s' was sampled, but is folded as the runtime's own code: "
                    "--show-runtime shows it",
                    typed);
    else if (is_inlined)
        g_set_error(error, FUNCTION_LEFT_OUT, ERROR_FAILED,
                    "'%s' was sampled only where it is inlined: drop --no-inline", typed);
    return is_filtered || is_folded || is_inlined;
}

static void fail_ambiguous(GArray *found, const char *typed, GError **error)
{
    g_autofree char *list = list_candidates(found, CANDIDATES_LISTED, true);
    error_set(error, ERROR_FAILED, "'%s' fits %u functions; choose one: %s%s", typed, found->len,
              list, found->len > CANDIDATES_LISTED ? ", ..." : "");
}

uint32_t function_lookup(const struct view *view, const char *typed, GError **error)
{
    scoped(function_query) query = function_query_new(typed);
    g_autoptr(GArray) code = shown_code(view);
    g_autoptr(GArray) found = closest_candidates(view, code, query, false);
    if (!found->len) {
        g_array_unref(found);
        found = closest_candidates(view, code, query, true);
    }
    if (found->len == 1)
        return g_array_index(found, struct candidate, 0).id;
    if (found->len)
        fail_ambiguous(found, typed, error);
    else if (!explain_removal(view, typed, query, error))
        fail_unknown(code, typed, function_query_name(query), error);
    return 0;
}
