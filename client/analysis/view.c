#include "client/analysis/view.h"

#include "common/error.h"

#define PATH_KEY_BYTES offsetof(struct path, first_child)
#define STACK_KEY_BYTES offsetof(struct view_stack, path)

struct thread_choice {
    uint32_t process_name;
    bool selected;
};

/* The path at which one of the dictionary's stacks last ended, and under which root. Stacks share
 * their prefixes, so remembering this expands each node of the dictionary about once. */
struct placement {
    uint32_t root;
    uint32_t path;
};

static bool key_equals(const void *entry, const void *key, size_t key_bytes)
{
    return memcmp(entry, key, key_bytes) == 0;
}

static struct path *path_at(const struct view *view, uint32_t id)
{
    return intern_table_entry(&view->paths, id);
}

static void choose_threads(struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    view->threads = g_new0(struct thread_choice, (size_t)count + 1);
    for (uint32_t id = count; id > 0; id--) {
        uint32_t process = dictionary_thread(dictionary, id)->process;
        view->threads[id].process_name = dictionary_process(dictionary, process)->name;
        view->threads[id].selected = selection_has_thread(view->filters->selection, dictionary, id);
    }
}

static bool clip_to_range(struct sample *sample, struct range range)
{
    if (sample->time_ns >= range.until_ns)
        return false;
    if (!(sample->flags & SAMPLE_OFF_CPU))
        return sample->time_ns >= range.since_ns;
    int64_t end_ns = MIN(sample->time_ns + sample->weight_ns, range.until_ns);
    sample->time_ns = MAX(sample->time_ns, range.since_ns);
    sample->weight_ns = end_ns - sample->time_ns;
    return sample->weight_ns > 0;
}

static struct view_stack stack_key(const struct view *view, const struct sample *sample)
{
    return (struct view_stack){
        .process_name = view->threads[sample->thread].process_name,
        .stack = sample->stack,
        .flags = sample->flags & (SAMPLE_INCOMPLETE | SAMPLE_OFF_CPU),
    };
}

enum verdict view_judge(const struct view *view, struct sample *sample, uint32_t *stack)
{
    if (!clip_to_range(sample, view->range))
        return VERDICT_OUT_OF_RANGE;
    if (!view->threads[sample->thread].selected)
        return VERDICT_UNSELECTED;
    if ((sample->flags & SAMPLE_SUSPENDED) && !view->filters->include_suspended)
        return VERDICT_SUSPENDED;
    if (stack) {
        struct view_stack key = stack_key(view, sample);
        uint32_t hash = intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
        *stack = intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, key_equals);
    }
    return VERDICT_SHOWN;
}

static void add_sample(struct view *view, const struct sample *sample)
{
    struct view_stack key = stack_key(view, sample);
    uint32_t hash = intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
    uint32_t id = intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, key_equals);
    if (!id)
        id = intern_table_insert(&view->stacks, &key, hash);
    struct view_stack *stack = intern_table_entry(&view->stacks, id);
    stack->samples++;
    stack->weight_ns += sample->weight_ns;
}

static void gather_samples(struct view *view)
{
    const GArray *samples = view->profile->batch->samples;
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        enum verdict verdict = view_judge(view, &sample, NULL);
        if (verdict == VERDICT_SHOWN) {
            add_sample(view, &sample);
        } else if (verdict == VERDICT_SUSPENDED) {
            view->summary.suspended_samples++;
            view->summary.suspended_ns += sample.weight_ns;
        } else if (verdict == VERDICT_UNSELECTED) {
            view->summary.unselected_samples++;
        }
    }
}

static uint32_t extend_path(struct view *view, uint32_t parent, uint32_t function)
{
    struct path path = {.parent = parent, .function = function};
    uint32_t hash = intern_table_hash(&view->paths, &path, PATH_KEY_BYTES);
    uint32_t id = intern_table_find(&view->paths, &path, PATH_KEY_BYTES, hash, key_equals);
    return id ? id : intern_table_insert(&view->paths, &path, hash);
}

static uint32_t label(const struct view *view, enum function_kind kind, const char *name)
{
    struct function function = {.name = *name ? name : "[unknown]", .module = "", .kind = kind};
    return frame_table_add_function(view->frames, &function);
}

static uint32_t process_label(const struct view *view, const struct view_stack *stack)
{
    return label(view, FUNCTION_PROCESS,
                 dictionary_string(view->profile->dictionary, stack->process_name));
}

static uint32_t incomplete_label(const struct view *view)
{
    return label(view, FUNCTION_INCOMPLETE, "[incomplete]");
}

static uint32_t off_cpu_label(const struct view *view)
{
    return label(view, FUNCTION_OFF_CPU, "[off-cpu]");
}

/* `unplaced` is scratch space. It stops early past VIEW_MAX_PATHS. */
static uint32_t place_stack(struct view *view, const struct view_stack *stack,
                            struct placement *placements, GArray *unplaced)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t root = extend_path(view, 0, process_label(view, stack));
    if (stack->flags & SAMPLE_INCOMPLETE)
        root = extend_path(view, root, incomplete_label(view));

    g_array_set_size(unplaced, 0);
    uint32_t node = stack->stack;
    for (; node && placements[node].root != root; node = dictionary_stack(dictionary, node)->parent)
        g_array_append_val(unplaced, node);

    uint32_t path = node ? placements[node].path : root;
    for (guint i = unplaced->len; i > 0 && view->paths.count <= VIEW_MAX_PATHS; i--) {
        node = g_array_index(unplaced, uint32_t, i - 1);
        size_t count;
        const struct frame *frames =
            frame_table_expand(view->frames, dictionary_stack(dictionary, node)->location, &count);
        for (size_t j = 0; j < count; j++)
            path = extend_path(view, path, frames[j].function);
        placements[node] = (struct placement){.root = root, .path = path};
    }
    return stack->flags & SAMPLE_OFF_CPU ? extend_path(view, path, off_cpu_label(view)) : path;
}

static void count_stack(struct view *view, const struct view_stack *stack)
{
    struct path *path = path_at(view, stack->path);
    path->self_ns += stack->weight_ns;
    path->total_ns += stack->weight_ns;
    view->summary.samples += stack->samples;
    if (stack->flags & SAMPLE_INCOMPLETE)
        view->summary.incomplete += stack->samples;
    if (stack->flags & SAMPLE_OFF_CPU) {
        path->off_cpu_ns += stack->weight_ns;
        view->summary.off_cpu_ns += stack->weight_ns;
    } else {
        view->summary.cpu_ns += stack->weight_ns;
    }
}

static bool place_stacks(struct view *view, GError **error)
{
    size_t nodes = dictionary_count(view->profile->dictionary, ENTRY_STACK);
    g_autofree struct placement *placements = g_new0(struct placement, nodes + 1);
    g_autoptr(GArray) unplaced = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1; id <= view->stacks.count; id++) {
        struct view_stack *stack = intern_table_entry(&view->stacks, id);
        stack->path = place_stack(view, stack, placements, unplaced);
        if (view->paths.count > VIEW_MAX_PATHS)
            return error_set(error, ERROR_FAILED,
                             "the call tree has over %u nodes: narrow it with --since or --process",
                             VIEW_MAX_PATHS);
        count_stack(view, stack);
    }
    return true;
}

static void link_paths(struct view *view)
{
    for (uint32_t id = view->paths.count; id > 0; id--) {
        struct path *path = path_at(view, id);
        struct path *parent = path_at(view, path->parent);
        parent->total_ns += path->total_ns;
        parent->off_cpu_ns += path->off_cpu_ns;
        path->next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

struct view *view_new(const struct profile *profile, const struct filters *filters,
                      struct range range, GError **error)
{
    scoped(view) view = g_new0(struct view, 1);
    view->profile = profile;
    view->filters = filters;
    view->range.since_ns = CLAMP(range.since_ns, profile->since_ns, profile->until_ns);
    view->range.until_ns = CLAMP(range.until_ns, view->range.since_ns, profile->until_ns);
    view->frames = frame_table_new(profile->dictionary);
    intern_table_init(&view->paths, sizeof(struct path));
    intern_table_init(&view->stacks, sizeof(struct view_stack));

    choose_threads(view);
    gather_samples(view);
    if (!place_stacks(view, error))
        return NULL;
    link_paths(view);
    summary_add_events(&view->summary, profile->batch->events, view->range);
    return g_steal_pointer(&view);
}

void view_free(struct view *view)
{
    if (!view)
        return;
    frame_table_free(view->frames);
    intern_table_clear(&view->paths);
    intern_table_clear(&view->stacks);
    g_free(view->threads);
    g_free(view);
}

uint32_t view_function_count(const struct view *view)
{
    return frame_table_function_count(view->frames);
}

const struct function *view_function(const struct view *view, uint32_t id)
{
    return frame_table_function(view->frames, id);
}

uint32_t view_path_count(const struct view *view)
{
    return view->paths.count;
}

const struct path *view_path(const struct view *view, uint32_t id)
{
    return path_at(view, id);
}

uint32_t view_stack_count(const struct view *view)
{
    return view->stacks.count;
}

const struct view_stack *view_stack(const struct view *view, uint32_t id)
{
    return intern_table_entry(&view->stacks, id);
}

void view_stack_frames(const struct view *view, const struct view_stack *stack, GArray *frames)
{
    guint depth = 0;
    for (uint32_t id = stack->path; id; id = path_at(view, id)->parent)
        depth++;
    g_array_set_size(frames, depth);
    struct frame *next = (struct frame *)frames->data + depth;

    if (stack->flags & SAMPLE_OFF_CPU)
        *--next = (struct frame){.function = off_cpu_label(view)};
    for (uint32_t node = stack->stack; node;) {
        const struct stack_entry *entry = dictionary_stack(view->profile->dictionary, node);
        size_t count;
        const struct frame *expanded = frame_table_expand(view->frames, entry->location, &count);
        next -= count;
        memcpy(next, expanded, count * sizeof *next);
        node = entry->parent;
    }
    if (stack->flags & SAMPLE_INCOMPLETE)
        *--next = (struct frame){.function = incomplete_label(view)};
    *--next = (struct frame){.function = process_label(view, stack)};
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
