#include "client/analysis/function-lookup.h"

#include "client/analysis/nearest-function.h"
#include "common/error.h"

#define CANDIDATES_LISTED 8

struct candidate {
    uint32_t id;
    const struct function *function;
    int64_t weight_ns; /* the time of the function's heaviest path */
};

static int compare_candidates(const void *left_candidate, const void *right_candidate)
{
    const struct candidate *left = left_candidate;
    const struct candidate *right = right_candidate;
    if (left->weight_ns != right->weight_ns)
        return left->weight_ns > right->weight_ns ? -1 : 1;
    return function_compare(left->function, right->function);
}

static GArray *shown_code(const struct view *view)
{
    g_autofree int64_t *weights_ns = view_function_weights(view);
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        struct candidate candidate = {id, view_function(view, id), weights_ns[id]};
        if (weights_ns[id] && *candidate.function->module)
            g_array_append_val(code, candidate);
    }
    return code;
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

static void fail_unknown(const struct view *view, const GArray *code, const char *typed,
                         GError **error)
{
    if (!code->len) {
        error_set(error, ERROR_FAILED,
                  "no function '%s': no samples match; widen the range or drop a filter", typed);
        return;
    }
    g_autofree char *nearest = nearest_functions(view, typed);
    error_set(error, ERROR_FAILED,
              "no function '%s' in these samples%s%s; `profctl functions` lists them all", typed,
              nearest ? "; nearest: " : "", nearest ?: "");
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

static const char *describe_shaping(const struct view *view)
{
    bool collapses = view_has_pattern(view, PATTERN_COLLAPSE);
    if (!view_has_pattern(view, PATTERN_SKIP))
        return "--collapse: drop or narrow that filter";
    return collapses ? "--skip or --collapse: drop or narrow them"
                     : "--skip: drop or narrow that filter";
}

static const char *describe_verdict(const struct view *view, enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_OUT_OF_RANGE:
        return "the time range: widen it";
    case VERDICT_UNSELECTED:
        return view->filters->reasons ? "--reason, or the choice of processes and threads: widen it"
                                      : "the choice of processes and threads: widen it";
    case VERDICT_IDLE:
        return "--no-idle: use --wall instead";
    case VERDICT_UNFOCUSED:
        return "--focus: drop or widen that filter";
    case VERDICT_HIDDEN:
        return "--hide: drop or narrow that filter";
    case VERDICT_SUSPENDED:
        return "the program, which had suspended profiling: add --include-suspended";
    case VERDICT_SHOWN:
        return describe_shaping(view);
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
                    "'%s' was sampled, but is left out by %s%s", typed,
                    describe_verdict(view, verdict),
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
    g_array_sort(found, compare_candidates);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, CANDIDATES_LISTED); i++) {
        const struct function *function = g_array_index(found, struct candidate, i).function;
        g_string_append_printf(list, "%s'%s:%s'", i ? ", " : "", function_shown_module(function),
                               function_label(function));
    }
    error_set(error, ERROR_FAILED, "'%s' fits %u functions; choose one: %s%s", typed, found->len,
              list->str, found->len > CANDIDATES_LISTED ? ", ..." : "");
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
        fail_unknown(view, code, typed, error);
    return 0;
}
