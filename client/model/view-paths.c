#include "client/model/view-paths.h"

#include "common/error.h"

#define BRANCH_KEY_BYTES offsetof(struct branch, path)
/* A prefetch takes about this many loop iterations to arrive. */
#define PREFETCH_DISTANCE 8

/* Caches the path of a dictionary stack node. The entry is valid only under `root`, the path of a
 * process or of its "[incomplete]". Stacks share prefixes, so with this cache each node is expanded
 * about once. */
struct cached_path {
    uint32_t root;
    uint32_t path;
    uint32_t state; /* for keeps_frame() */
};

/* An entry in the hash table of children. Most paths have one child, which `first_child` finds
 * without a cache miss, so only the later children are in the table. */
struct branch {
    uint32_t parent;
    uint32_t function;
    uint32_t path;
};

void view_paths_init(struct view *view)
{
    view->paths = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path)), 1);
    view->path_states = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    intern_table_init(&view->branches, sizeof(struct branch));
}

void view_paths_clear(struct view *view)
{
    g_array_unref(view->paths);
    g_array_unref(view->path_states);
    intern_table_clear(&view->branches);
}

static struct path *path_at(const struct view *view, uint32_t id)
{
    g_assert(id < view->paths->len);
    return &g_array_index(view->paths, struct path, id);
}

static uint32_t pseudo_function(const struct view *view, enum function_kind kind, const char *name)
{
    return frame_table_add_name(view->frames, *name ? name : "[unknown]", "", kind);
}

uint32_t view_group_function(const struct view *view, uint32_t group)
{
    return pseudo_function(view, FUNCTION_PROCESS,
                           dictionary_string(view->profile->dictionary, group));
}

uint32_t view_incomplete_function(const struct view *view)
{
    return pseudo_function(view, FUNCTION_INCOMPLETE, "[incomplete]");
}

uint32_t view_off_cpu_function(const struct view *view)
{
    return pseudo_function(view, FUNCTION_OFF_CPU, "[off-cpu]");
}

static uint32_t path_state(const struct view *view, uint32_t id)
{
    return view->matcher ? g_array_index(view->path_states, uint32_t, id) : 0;
}

static uint32_t add_path(struct view *view, uint32_t parent, uint32_t function)
{
    if (view->matcher) {
        uint32_t state = matcher_step(view->matcher, path_state(view, parent), function);
        g_array_append_val(view->path_states, state);
    }
    struct path path = {.parent = parent, .function = function};
    uint32_t id = g_array_append_val(view->paths, path)->len - 1;
    if (!path_at(view, parent)->first_child)
        path_at(view, parent)->first_child = id;
    return id;
}

static uint32_t extend_path(struct view *view, uint32_t parent, uint32_t function)
{
    uint32_t first = path_at(view, parent)->first_child;
    if (!first)
        return add_path(view, parent, function);
    if (path_at(view, first)->function == function)
        return first;

    struct branch branch = {.parent = parent, .function = function};
    uint32_t hash = intern_table_hash(&view->branches, &branch, BRANCH_KEY_BYTES);
    uint32_t id = intern_table_find(&view->branches, &branch, BRANCH_KEY_BYTES, hash,
                                    intern_table_starts_with);
    if (id)
        return ((const struct branch *)intern_table_entry(&view->branches, id))->path;
    branch.path = add_path(view, parent, function);
    intern_table_insert(&view->branches, &branch, hash);
    return branch.path;
}

/* Sets each stack's `path` to its root: its process, or the "[incomplete]" under its process.
 * Returns the stack ids grouped by root, because a cached path is valid for only one root. The
 * array is padded with zeros for prefetching. */
static uint32_t *assign_roots(struct view *view)
{
    size_t names = dictionary_count(view->profile->dictionary, ENTRY_STRING);
    g_autofree uint32_t *root_of_name = g_new0(uint32_t, names + 1);
    uint32_t incomplete = 0;
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        struct view_stack *stack = &g_array_index(view->stacks, struct view_stack, id);
        uint32_t *root = &root_of_name[stack->group];
        stack->path = *root =
            *root ?: extend_path(view, 0, view_group_function(view, stack->group));
        if (stack->flags & SAMPLE_INCOMPLETE) {
            incomplete = incomplete ?: view_incomplete_function(view);
            stack->path = extend_path(view, *root, incomplete);
        }
    }

    g_autofree uint32_t *starts = g_new0(uint32_t, (size_t)view->paths->len + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        starts[view_stack(view, id)->path + 1]++;
    for (uint32_t root = 1; root < view->paths->len; root++)
        starts[root] += starts[root - 1];
    uint32_t *order =
        g_new0(uint32_t, (size_t)view_stack_count(view) + 2 * (size_t)PREFETCH_DISTANCE);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        order[starts[view_stack(view, id)->path]++] = id;
    return order;
}

/* Whether a frame of code outlasts --collapse and --skip. `state` is the matcher's state after the
 * frames above, including the skipped ones, so it can differ from the state of their path. */
static bool keeps_frame(const struct view *view, uint32_t *state, uint32_t function)
{
    if (!view->removes_frames)
        return true;
    if (matcher_match(view->matcher, *state).collapsed)
        return false;
    *state = matcher_step(view->matcher, *state, function);
    return !matcher_match(view->matcher, *state).skipped;
}

static uint32_t outermost_function(const struct view *view, uint32_t node)
{
    const struct stack_entry *entry = dictionary_stack(view->profile->dictionary, node);
    while (entry->parent)
        entry = dictionary_stack(view->profile->dictionary, entry->parent);
    return frame_table_expand(view->frames, entry->location, &(size_t){0})->function;
}

/* Returns the path of a stack whose innermost frame is skipped. `path` has its other frames. */
static uint32_t pass_to_caller(struct view *view, const struct view_stack *stack, uint32_t path)
{
    if (!(stack->flags & SAMPLE_OFF_CPU))
        view->summary.skipped_ns += stack->weight_ns;
    return path == stack->path ? extend_path(view, path, outermost_function(view, stack->stack))
                               : path;
}

/* Returns the path at which the stack ends, adding paths as needed. Stops early beyond
 * VIEW_MAX_PATHS. `pending_nodes` is scratch space. */
static uint32_t find_stack_path(struct view *view, const struct view_stack *stack,
                                struct cached_path *cached_paths, GArray *pending_nodes)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t root = stack->path;
    g_array_set_size(pending_nodes, 0);
    uint32_t node = stack->stack;
    for (; node && cached_paths[node].root != root;
         node = dictionary_stack(dictionary, node)->parent)
        g_array_append_val(pending_nodes, node);

    uint32_t path = node ? cached_paths[node].path : root;
    uint32_t state = node ? cached_paths[node].state : path_state(view, root);
    for (guint i = pending_nodes->len; i > 0 && view_path_count(view) <= VIEW_MAX_PATHS; i--) {
        node = g_array_index(pending_nodes, uint32_t, i - 1);
        size_t count;
        const struct frame *frames =
            frame_table_expand(view->frames, dictionary_stack(dictionary, node)->location, &count);
        for (size_t j = 0; j < count; j++)
            if (keeps_frame(view, &state, frames[j].function))
                path = extend_path(view, path, frames[j].function);
        cached_paths[node] = (struct cached_path){root, path, state};
    }
    if (view->removes_frames && matcher_match(view->matcher, state).skipped)
        path = pass_to_caller(view, stack, path);
    return stack->flags & SAMPLE_OFF_CPU ? extend_path(view, path, view_off_cpu_function(view))
                                         : path;
}

static void count_stack(struct view *view, const struct view_stack *stack)
{
    struct path *path = path_at(view, stack->path);
    path->self_ns += stack->weight_ns;
    path->total_ns += stack->weight_ns;
    view->summary.samples += stack->samples;
    if (stack->flags & SAMPLE_INCOMPLETE) {
        view->summary.incomplete += stack->samples;
        view->summary.incomplete_dropped += stack->dropped;
    }
    if (stack->flags & SAMPLE_OFF_CPU) {
        path->off_cpu_ns += stack->weight_ns;
        view->summary.off_cpu_ns += stack->weight_ns;
    } else {
        view->summary.cpu_ns += stack->weight_ns;
    }
}

/* Prefetches the frames of `node` and of its ancestors, for as long as their ids are consecutive
 * and their paths are not cached. Then prefetches the next ancestor's entry. */
static void prefetch_run(const struct view *view, uint32_t node,
                         const struct cached_path *cached_paths)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    for (uint32_t next = node; node && node == next && !cached_paths[node].root; next--) {
        const struct stack_entry *entry = dictionary_stack(dictionary, node);
        size_t count;
        __builtin_prefetch(frame_table_expand(view->frames, entry->location, &count));
        node = entry->parent;
    }
    __builtin_prefetch(dictionary_stack(dictionary, node));
    __builtin_prefetch(&cached_paths[node]);
}

static bool assign_paths(struct view *view, GError **error)
{
    size_t nodes = dictionary_count(view->profile->dictionary, ENTRY_STACK);
    g_autofree struct cached_path *cached_paths = g_new0(struct cached_path, nodes + 1);
    g_autoptr(GArray) pending_nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *order = assign_roots(view);
    for (uint32_t i = 0; i < view_stack_count(view); i++) {
        __builtin_prefetch(view_stack(view, order[i + 2 * PREFETCH_DISTANCE]));
        uint32_t upcoming = view_stack(view, order[i + PREFETCH_DISTANCE])->stack;
        __builtin_prefetch(dictionary_stack(view->profile->dictionary, upcoming));
        __builtin_prefetch(&cached_paths[upcoming]);
        prefetch_run(view, view_stack(view, order[i + PREFETCH_DISTANCE / 2])->stack, cached_paths);

        struct view_stack *stack = &g_array_index(view->stacks, struct view_stack, order[i]);
        stack->path = find_stack_path(view, stack, cached_paths, pending_nodes);
        if (view_path_count(view) > VIEW_MAX_PATHS)
            return error_set(
                error, ERROR_FAILED,
                "the call tree has over %u nodes: narrow it with --since or --process%s",
                VIEW_MAX_PATHS, view->filters->exact ? ", or drop --exact" : "");
        count_stack(view, stack);
    }
    return true;
}

static void link_paths(struct view *view)
{
    intern_table_clear(&view->branches);
    for (uint32_t id = 0; id < view->paths->len; id++)
        path_at(view, id)->first_child = 0;
    for (uint32_t id = view_path_count(view); id > 0; id--) {
        struct path *path = path_at(view, id);
        struct path *parent = path_at(view, path->parent);
        parent->total_ns += path->total_ns;
        parent->off_cpu_ns += path->off_cpu_ns;
        path->next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

bool view_paths_build(struct view *view, GError **error)
{
    if (!assign_paths(view, error))
        return false;
    link_paths(view);
    return true;
}

uint32_t view_path_count(const struct view *view)
{
    return view->paths->len - 1;
}

const struct path *view_path(const struct view *view, uint32_t id)
{
    return path_at(view, id);
}

enum colour view_path_colour(const struct view *view, uint32_t id)
{
    return view->matcher ? matcher_match(view->matcher, path_state(view, id)).colour : COLOUR_NONE;
}

int64_t *view_function_weights(const struct view *view)
{
    int64_t *weights_ns = g_new0(int64_t, (size_t)view_function_count(view) + 1);
    for (uint32_t id = view_path_count(view); id > 0; id--) {
        const struct path *path = view_path(view, id);
        weights_ns[path->function] = MAX(weights_ns[path->function], MAX(path->total_ns, 1));
    }
    return weights_ns;
}

static guint count_code_frames(const struct view *view, uint32_t node)
{
    size_t sum = 0;
    for (size_t count; node; sum += count) {
        const struct stack_entry *entry = dictionary_stack(view->profile->dictionary, node);
        frame_table_expand(view->frames, entry->location, &count);
        node = entry->parent;
    }
    return sum;
}

/* Applies --collapse and --skip to a whole stack, whose code starts at `first`. */
static void remove_frames(const struct view *view, GArray *array, guint first)
{
    struct frame *frames = (struct frame *)array->data;
    uint32_t state = 0;
    for (guint i = 0; i < first; i++)
        state = matcher_step(view->matcher, state, frames[i].function);
    guint kept = first;
    bool has_holder = false;
    for (guint i = first; i < array->len; i++) {
        has_holder &= frames[i].inlined;
        if (!keeps_frame(view, &state, frames[i].function))
            continue;
        frames[kept] = frames[i];
        frames[kept++].follows_holder = has_holder;
        has_holder = true;
    }
    bool needs_outermost = kept == first && matcher_match(view->matcher, state).skipped;
    g_array_set_size(array, kept + needs_outermost);
}

void view_stack_frames(const struct view *view, const struct view_stack *stack, GArray *frames)
{
    bool incomplete = stack->flags & SAMPLE_INCOMPLETE;
    bool waits = stack->flags & SAMPLE_OFF_CPU;
    g_array_set_size(frames, 1 + incomplete + count_code_frames(view, stack->stack));
    struct frame *next = (struct frame *)frames->data + frames->len;
    for (uint32_t node = stack->stack; node;) {
        const struct stack_entry *entry = dictionary_stack(view->profile->dictionary, node);
        size_t count;
        const struct frame *expanded = frame_table_expand(view->frames, entry->location, &count);
        while (count)
            *--next = expanded[--count];
        node = entry->parent;
    }
    if (incomplete)
        *--next = (struct frame){.function = view_incomplete_function(view)};
    *--next = (struct frame){.function = view_group_function(view, stack->group)};

    if (view->removes_frames)
        remove_frames(view, frames, 1 + incomplete);
    if (waits)
        g_array_append_vals(frames, &(struct frame){.function = view_off_cpu_function(view)}, 1);
}

bool view_visit_next(const struct view *view, struct path_visit *visit)
{
    const struct path *path = path_at(view, visit->path);
    if (!visit->leaving && path->first_child)
        visit->path = path->first_child;
    else if (!visit->leaving)
        visit->leaving = true;
    else if (path->next_sibling)
        *visit = (struct path_visit){.path = path->next_sibling};
    else
        visit->path = path->parent;
    return visit->path != 0;
}
