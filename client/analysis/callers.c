#include "client/analysis/callers.h"

struct call {
    uint32_t neighbour;
    enum colour colour;
    struct call_site site;
};

/* Where the chosen function is called on one path. */
struct call_span {
    uint32_t outermost; /* the path of the outermost call, or 0 if there is no call */
    uint32_t below;     /* the path just below the innermost call, or 0 if that call is the leaf */
};

static void neighbour_clear(void *element)
{
    g_array_unref(((struct neighbour *)element)->sites);
}

static int compare_calls(const void *left_call, const void *right_call)
{
    const struct call *left = left_call;
    const struct call *right = right_call;
    if (left->neighbour != right->neighbour)
        return left->neighbour < right->neighbour ? -1 : 1;
    if (left->site.file != right->site.file)
        return left->site.file < right->site.file ? -1 : 1;
    return (left->site.line > right->site.line) - (left->site.line < right->site.line);
}

static int compare_sites(const void *left_site, const void *right_site)
{
    const struct call_site *left = left_site;
    const struct call_site *right = right_site;
    return (left->total_ns < right->total_ns) - (left->total_ns > right->total_ns);
}

static int compare_neighbours(const void *left_neighbour, const void *right_neighbour, void *view)
{
    const struct neighbour *left = left_neighbour;
    const struct neighbour *right = right_neighbour;
    if (left->total_ns != right->total_ns)
        return left->total_ns > right->total_ns ? -1 : 1;
    return function_compare(view_function(view, left->function),
                            view_function(view, right->function));
}

static void add_to_neighbour(struct neighbour *neighbour, const struct call *call, bool same_site)
{
    if (!same_site)
        g_array_append_vals(neighbour->sites,
                            &(struct call_site){.file = call->site.file, .line = call->site.line},
                            1);
    struct call_site *site =
        &g_array_index(neighbour->sites, struct call_site, neighbour->sites->len - 1);
    site->total_ns += call->site.total_ns;
    site->off_cpu_ns += call->site.off_cpu_ns;
    neighbour->total_ns += call->site.total_ns;
    neighbour->off_cpu_ns += call->site.off_cpu_ns;
    if (neighbour->colour != call->colour)
        neighbour->colour = COLOUR_NONE;
}

static GArray *group_calls(const struct view *view, GArray *calls)
{
    GArray *neighbours = g_array_new(FALSE, FALSE, sizeof(struct neighbour));
    g_array_set_clear_func(neighbours, neighbour_clear);
    g_array_sort(calls, compare_calls);
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (!i || call[-1].neighbour != call->neighbour) {
            struct neighbour fresh = {
                .function = call->neighbour,
                .colour = call->colour,
                .sites = g_array_new(FALSE, FALSE, sizeof(struct call_site)),
            };
            g_array_append_val(neighbours, fresh);
        }
        add_to_neighbour(&g_array_index(neighbours, struct neighbour, neighbours->len - 1), call,
                         i && compare_calls(call - 1, call) == 0);
    }
    for (guint i = 0; i < neighbours->len; i++)
        g_array_sort(g_array_index(neighbours, struct neighbour, i).sites, compare_sites);
    g_array_sort_with_data(neighbours, compare_neighbours, (void *)view);
    return neighbours;
}

static struct call_span *find_call_spans(const struct view *view, uint32_t function)
{
    struct call_span *call_spans = g_new0(struct call_span, (size_t)view_path_count(view) + 1);
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        struct call_span above = call_spans[path->parent];
        if (path->function == function)
            call_spans[id].outermost = above.outermost ?: id;
        else if (above.outermost)
            call_spans[id] = (struct call_span){above.outermost, above.below ?: id};
    }
    return call_spans;
}

static void add_call(GArray *calls, const struct view_stack *stack, const struct frame *calling,
                     uint32_t neighbour, enum colour colour)
{
    struct call call = {
        .neighbour = neighbour,
        .colour = colour,
        .site = {calling->source.file, calling->source.line, stack->weight_ns,
                 stack->flags & SAMPLE_OFF_CPU ? stack->weight_ns : 0},
    };
    g_array_append_val(calls, call);
}

static void split_stacks(struct callers *callers, const struct view *view,
                         const struct call_span *call_spans)
{
    struct function_time *time = &callers->time;
    g_autoptr(GArray) incoming = g_array_new(FALSE, FALSE, sizeof(struct call));
    g_autoptr(GArray) outgoing = g_array_new(FALSE, FALSE, sizeof(struct call));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        struct call_span call_span = call_spans[stack->path];
        if (!call_span.outermost)
            continue;
        view_stack_frames(view, stack, frames);
        const struct frame *outer = &g_array_index(frames, struct frame, 1);
        const struct frame *inner = &g_array_index(frames, struct frame, frames->len - 1);
        while (outer->function != time->function)
            outer++;
        while (inner->function != time->function)
            inner--;

        add_call(incoming, stack, outer - 1, outer[-1].function,
                 view_path_colour(view, call_span.outermost));
        if (call_span.below)
            add_call(outgoing, stack, inner, inner[1].function,
                     view_path_colour(view, call_span.below));
        else
            time->self_ns += stack->weight_ns;
        callers->recursive_ns += outer != inner ? stack->weight_ns : 0;
    }
    callers->callers = group_calls(view, incoming);
    callers->callees = group_calls(view, outgoing);
}

static void sum_paths(struct callers *callers, const struct view *view,
                      const struct call_span *call_spans)
{
    struct function_time *time = &callers->time;
    uint32_t heaviest = 0;
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        if (call_spans[id].outermost != id)
            continue;
        enum colour colour = view_path_colour(view, id);
        time->colour = !heaviest || time->colour == colour ? colour : COLOUR_NONE;
        time->total_ns += path->total_ns;
        time->off_cpu_ns += path->off_cpu_ns;
        if (!heaviest || path->total_ns > callers->heaviest_ns) {
            heaviest = id;
            callers->heaviest_ns = path->total_ns;
        }
    }
    callers->heaviest_path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = heaviest; id; id = view_path(view, id)->parent)
        g_array_prepend_vals(callers->heaviest_path, &view_path(view, id)->function, 1);
}

struct callers *callers_new(const struct view *view, uint32_t function)
{
    g_assert(*view_function(view, function)->module);
    struct callers *callers = g_new0(struct callers, 1);
    callers->time.function = function;
    g_autofree struct call_span *call_spans = find_call_spans(view, function);
    sum_paths(callers, view, call_spans);
    split_stacks(callers, view, call_spans);
    return callers;
}

void callers_free(struct callers *callers)
{
    if (!callers)
        return;
    g_array_unref(callers->callers);
    g_array_unref(callers->callees);
    g_array_unref(callers->heaviest_path);
    g_free(callers);
}
