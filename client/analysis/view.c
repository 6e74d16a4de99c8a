#include "client/analysis/view.h"

#include "common/clock.h"
#include "common/error.h"

#define BRANCH_KEY_BYTES offsetof(struct branch, path)
#define STACK_KEY_BYTES offsetof(struct view_stack, path)
/* How many turns of a loop it takes for a fetch from memory to arrive. */
#define PREFETCH_TURNS 8

struct thread_choice {
    uint32_t process_name;
    uint32_t state; /* the matcher's, at its process; 0 until it is met */
    bool selected;
};

/* The path at which one of the dictionary's stacks last ended, and under which root. Stacks share
 * their prefixes, so remembering this expands each node of the dictionary about once. */
struct placement {
    uint32_t root;
    uint32_t path;
};

/* Most paths have one child, which `first_child` finds with no miss of the cache. Only the others
 * are indexed. */
struct branch {
    uint32_t parent;
    uint32_t function;
    uint32_t path;
};

static bool key_equals(const void *entry, const void *key, size_t key_bytes)
{
    return memcmp(entry, key, key_bytes) == 0;
}

static struct path *path_at(const struct view *view, uint32_t id)
{
    g_assert(id < view->paths->len);
    return &g_array_index(view->paths, struct path, id);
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

static uint32_t follow_patterns(const struct view *view, const struct sample *sample)
{
    struct thread_choice *thread = &view->threads[sample->thread];
    if (!thread->state) {
        struct view_stack key = stack_key(view, sample);
        thread->state = matcher_step(view->matcher, 0, process_label(view, &key));
    }
    uint32_t state = thread->state;
    if (sample->flags & SAMPLE_INCOMPLETE)
        state = matcher_step(view->matcher, state, incomplete_label(view));
    state = matcher_follow(view->matcher, state, sample->stack);
    if (sample->flags & SAMPLE_OFF_CPU)
        state = matcher_step(view->matcher, state, off_cpu_label(view));
    return state;
}

/* Sets *state when the patterns had a say. */
static enum verdict judge(const struct view *view, struct sample *sample, uint32_t *state)
{
    /* No thread leaves a region while it waits, so one moment places a wait: its last, because its
     * start moves back when it stands for shorter waits too. */
    int64_t time_ns = sample->time_ns;
    if (sample->flags & SAMPLE_OFF_CPU)
        time_ns += MAX(sample->weight_ns - NS_PER_US, 0);
    if (!clip_to_range(sample, view->range))
        return VERDICT_OUT_OF_RANGE;
    if (!view->threads[sample->thread].selected)
        return VERDICT_UNSELECTED;
    if (view->regions && !region_filter_covers(view->regions, sample->thread, time_ns, 0))
        return VERDICT_UNSELECTED;
    if (view->matcher) {
        *state = follow_patterns(view, sample);
        struct match match = matcher_match(view->matcher, *state);
        if (match.unfocused || match.hidden)
            return match.unfocused ? VERDICT_UNFOCUSED : VERDICT_HIDDEN;
    }
    if ((sample->flags & SAMPLE_SUSPENDED) && !view->filters->include_suspended)
        return VERDICT_SUSPENDED;
    return VERDICT_SHOWN;
}

bool view_selects_thread(const struct view *view, uint32_t thread)
{
    return view->threads[thread].selected;
}

enum verdict view_judge(const struct view *view, struct sample *sample, uint32_t *stack)
{
    uint32_t state;
    enum verdict verdict = judge(view, sample, &state);
    if (stack && verdict == VERDICT_SHOWN) {
        struct view_stack key = stack_key(view, sample);
        uint32_t hash = intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
        *stack = intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, key_equals);
    }
    return verdict;
}

uint32_t view_shown_sample(const struct view *view, guint index, struct sample *sample)
{
    uint32_t stack = view->stack_of_sample[index];
    *sample = g_array_index(view->profile->batch->samples, struct sample, index);
    if (stack && (sample->flags & SAMPLE_OFF_CPU))
        view_judge(view, sample, NULL);
    return stack;
}

static uint32_t add_sample(struct view *view, const struct sample *sample)
{
    struct view_stack key = stack_key(view, sample);
    uint32_t hash = intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
    uint32_t id = intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, key_equals);
    if (!id)
        id = intern_table_insert(&view->stacks, &key, hash);
    struct view_stack *stack = intern_table_entry(&view->stacks, id);
    stack->samples++;
    stack->weight_ns += sample->weight_ns;
    stack->squared_weights += (double)sample->weight_ns * (double)sample->weight_ns;
    return id;
}

static void count_left_out(struct view *view, const struct sample *sample, enum verdict verdict)
{
    struct summary *summary = &view->summary;
    /* Without the pattern, a suspended sample would not be shown either. */
    bool counts = !(sample->flags & SAMPLE_SUSPENDED) || view->filters->include_suspended;
    if (verdict == VERDICT_SUSPENDED) {
        summary->suspended_samples++;
        summary->suspended_ns += sample->weight_ns;
    } else if (verdict == VERDICT_HIDDEN && counts) {
        summary->hidden_samples++;
        summary->hidden_ns += sample->weight_ns;
    } else if (verdict == VERDICT_UNFOCUSED && counts) {
        summary->unfocused_samples++;
        summary->unfocused_ns += sample->weight_ns;
    } else if (verdict == VERDICT_UNSELECTED) {
        summary->unselected_samples++;
    }
}

static uint32_t hash_of_sample(const struct view *view, guint index)
{
    const GArray *samples = view->profile->batch->samples;
    struct view_stack key =
        stack_key(view, &g_array_index(samples, struct sample, MIN(index, samples->len - 1)));
    return intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
}

static void gather_samples(struct view *view)
{
    const GArray *samples = view->profile->batch->samples;
    view->stack_of_sample = g_new0(uint32_t, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        intern_table_prefetch_slot(&view->stacks, hash_of_sample(view, i + 2 * PREFETCH_TURNS));
        intern_table_prefetch_entry(&view->stacks, hash_of_sample(view, i + PREFETCH_TURNS));
        struct sample sample = g_array_index(samples, struct sample, i);
        uint32_t state = 0;
        enum verdict verdict = judge(view, &sample, &state);
        if (state)
            matcher_count(view->matcher, state, verdict == VERDICT_SHOWN ? sample.weight_ns : 0);
        if (verdict == VERDICT_SHOWN)
            view->stack_of_sample[i] = add_sample(view, &sample);
        else
            count_left_out(view, &sample, verdict);
    }
}

static struct match path_match(const struct view *view, uint32_t id)
{
    if (!view->matcher)
        return (struct match){0};
    return matcher_match(view->matcher, g_array_index(view->path_states, uint32_t, id));
}

static uint32_t add_path(struct view *view, uint32_t parent, uint32_t function)
{
    if (view->matcher) {
        uint32_t state = matcher_step(view->matcher,
                                      g_array_index(view->path_states, uint32_t, parent), function);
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
    if (path_match(view, parent).collapsed &&
        view_function(view, function)->kind != FUNCTION_OFF_CPU)
        return parent;
    uint32_t first = path_at(view, parent)->first_child;
    if (!first)
        return add_path(view, parent, function);
    if (path_at(view, first)->function == function)
        return first;

    struct branch branch = {.parent = parent, .function = function};
    uint32_t hash = intern_table_hash(&view->branches, &branch, BRANCH_KEY_BYTES);
    uint32_t id = intern_table_find(&view->branches, &branch, BRANCH_KEY_BYTES, hash, key_equals);
    if (id)
        return ((const struct branch *)intern_table_entry(&view->branches, id))->path;
    branch.path = add_path(view, parent, function);
    intern_table_insert(&view->branches, &branch, hash);
    return branch.path;
}

/* Gives each stack the path that its code starts from. Returns their ids, grouped by that root,
 * because a placement holds for one root only. */
static uint32_t *place_roots(struct view *view)
{
    size_t names = dictionary_count(view->profile->dictionary, ENTRY_STRING);
    g_autofree uint32_t *root_of_name = g_new0(uint32_t, names + 1);
    uint32_t incomplete = 0;
    for (uint32_t id = 1; id <= view->stacks.count; id++) {
        struct view_stack *stack = intern_table_entry(&view->stacks, id);
        uint32_t *root = &root_of_name[stack->process_name];
        stack->path = *root = *root ?: extend_path(view, 0, process_label(view, stack));
        if (stack->flags & SAMPLE_INCOMPLETE) {
            incomplete = incomplete ?: incomplete_label(view);
            stack->path = extend_path(view, *root, incomplete);
        }
    }

    g_autofree uint32_t *starts = g_new0(uint32_t, (size_t)view->paths->len + 1);
    for (uint32_t id = 1; id <= view->stacks.count; id++)
        starts[view_stack(view, id)->path + 1]++;
    for (uint32_t root = 1; root < view->paths->len; root++)
        starts[root] += starts[root - 1];
    uint32_t *order = g_new0(uint32_t, (size_t)view->stacks.count + 2 * (size_t)PREFETCH_TURNS);
    for (uint32_t id = 1; id <= view->stacks.count; id++)
        order[starts[view_stack(view, id)->path]++] = id;
    return order;
}

/* `unplaced` is scratch space. It stops early past VIEW_MAX_PATHS. */
static uint32_t place_stack(struct view *view, const struct view_stack *stack,
                            struct placement *placements, GArray *unplaced)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t root = stack->path;
    g_array_set_size(unplaced, 0);
    uint32_t node = stack->stack;
    for (; node && placements[node].root != root; node = dictionary_stack(dictionary, node)->parent)
        g_array_append_val(unplaced, node);

    uint32_t path = node ? placements[node].path : root;
    for (guint i = unplaced->len; i > 0 && view_path_count(view) <= VIEW_MAX_PATHS; i--) {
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

/* Fetches the frames of the run of nodes that ends at `node`, and the node that it hangs from. */
static void prefetch_run(const struct view *view, uint32_t node, const struct placement *placements)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    for (uint32_t next = node; node && node == next && !placements[node].root; next--) {
        const struct stack_entry *entry = dictionary_stack(dictionary, node);
        size_t count;
        __builtin_prefetch(frame_table_expand(view->frames, entry->location, &count));
        node = entry->parent;
    }
    __builtin_prefetch(dictionary_stack(dictionary, node));
    __builtin_prefetch(&placements[node]);
}

static bool place_stacks(struct view *view, GError **error)
{
    size_t nodes = dictionary_count(view->profile->dictionary, ENTRY_STACK);
    g_autofree struct placement *placements = g_new0(struct placement, nodes + 1);
    g_autoptr(GArray) unplaced = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *order = place_roots(view);
    for (uint32_t i = 0; i < view->stacks.count; i++) {
        __builtin_prefetch(view_stack(view, order[i + 2 * PREFETCH_TURNS]));
        uint32_t coming = view_stack(view, order[i + PREFETCH_TURNS])->stack;
        __builtin_prefetch(dictionary_stack(view->profile->dictionary, coming));
        __builtin_prefetch(&placements[coming]);
        prefetch_run(view, view_stack(view, order[i + PREFETCH_TURNS / 2])->stack, placements);

        struct view_stack *stack = intern_table_entry(&view->stacks, order[i]);
        stack->path = place_stack(view, stack, placements, unplaced);
        if (view_path_count(view) > VIEW_MAX_PATHS)
            return error_set(error, ERROR_FAILED,
                             "the call tree has over %u nodes: narrow it with --since or --process",
                             VIEW_MAX_PATHS);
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

static bool take_patterns(struct view *view, const GPtrArray *patterns, GError **error)
{
    for (guint i = 0; i < patterns->len; i++) {
        const struct pattern *pattern = patterns->pdata[i];
        g_autofree char *text = pattern_spell(pattern);
        if (!patterns_add(view->patterns, pattern->effect, text, error))
            return false;
    }
    return true;
}

static bool prepare_patterns(struct view *view, GError **error)
{
    view->patterns = patterns_new();
    view->path_states = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    if (!take_patterns(view, view->profile->patterns, error) ||
        !take_patterns(view, view->filters->patterns, error))
        return false;
    if (view->patterns->len)
        view->matcher = matcher_new(view->patterns, view->frames, view->profile->dictionary);
    return true;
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
    view->paths = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path)), 1);
    intern_table_init(&view->branches, sizeof(struct branch));
    intern_table_init(&view->stacks, sizeof(struct view_stack));

    if (!prepare_patterns(view, error))
        return NULL;
    choose_threads(view);
    view->regions = region_filter_new(profile, filters);
    gather_samples(view);
    if (view->matcher)
        view->tallies = matcher_tally(view->matcher);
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
    matcher_free(view->matcher);
    region_filter_free(view->regions);
    g_ptr_array_unref(view->patterns);
    g_array_unref(view->path_states);
    g_free(view->tallies);
    frame_table_free(view->frames);
    g_array_unref(view->paths);
    intern_table_clear(&view->branches);
    intern_table_clear(&view->stacks);
    g_free(view->stack_of_sample);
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
    return view->paths->len - 1;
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

enum colour view_path_colour(const struct view *view, uint32_t id)
{
    return path_match(view, id).colour;
}

static guint path_depth(const struct view *view, uint32_t id)
{
    guint depth = 0;
    for (; id; id = path_at(view, id)->parent)
        depth++;
    return depth;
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
        *--next = (struct frame){.function = incomplete_label(view)};
    *--next = (struct frame){.function = process_label(view, stack)};

    if (path_match(view, stack->path).collapsed)
        g_array_set_size(frames, path_depth(view, stack->path) - waits);
    if (waits)
        g_array_append_vals(frames, &(struct frame){.function = off_cpu_label(view)}, 1);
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
