#include "client/analysis/functions.h"

static int compare_times(const void *left_time, const void *right_time, void *view)
{
    const struct function_time *left = left_time;
    const struct function_time *right = right_time;
    if (left->self_ns != right->self_ns)
        return left->self_ns > right->self_ns ? -1 : 1;
    if (left->total_ns != right->total_ns)
        return left->total_ns > right->total_ns ? -1 : 1;
    return function_compare(view_function(view, left->function),
                            view_function(view, right->function));
}

struct function_time *functions_sum(const struct view *view, const uint32_t *row_of_function,
                                    size_t count)
{
    struct function_time *times = g_new0(struct function_time, count + 1);
    g_autofree uint32_t *open_calls = g_new0(uint32_t, count + 1);
    for (struct path_visit visit = {0}; view_visit_next(view, &visit);) {
        const struct path *path = view_path(view, visit.path);
        uint32_t row = row_of_function ? row_of_function[path->function] : path->function;
        struct function_time *time = &times[row];
        if (visit.leaving) {
            open_calls[row]--;
            continue;
        }
        enum colour colour = view_path_colour(view, visit.path);
        time->colour = !time->function || time->colour == colour ? colour : COLOUR_NONE;
        time->function = path->function;
        time->self_ns += path->self_ns;
        if (open_calls[row]++ == 0) {
            time->total_ns += path->total_ns;
            time->off_cpu_ns += path->off_cpu_ns;
        }
    }
    return times;
}

GArray *functions_rank(const struct view *view)
{
    size_t count = view_function_count(view);
    g_autofree struct function_time *times = functions_sum(view, NULL, count);
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(struct function_time));
    for (uint32_t id = 1; id <= count; id++) {
        enum function_kind kind = view_function(view, id)->kind;
        if (times[id].function && kind != FUNCTION_PROCESS && kind != FUNCTION_INCOMPLETE)
            g_array_append_val(ranked, times[id]);
    }
    g_array_sort_with_data(ranked, compare_times, (void *)view);
    return ranked;
}
