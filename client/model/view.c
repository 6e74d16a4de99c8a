/* Judges each sample by the filters, and gathers those that are shown into stacks. */
#include "client/model/view.h"

#include "client/model/view-paths.h"
#include "common/clock.h"

#define STACK_KEY_BYTES offsetof(struct view_stack, path)

struct thread_choice {
    uint32_t process_name;
    uint32_t state; /* the matcher's, at its process; 0 until it is met */
    bool selected;
};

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
        thread->state = matcher_step(view->matcher, 0, view_process_label(view, &key));
    }
    uint32_t state = thread->state;
    if (sample->flags & SAMPLE_INCOMPLETE)
        state = matcher_step(view->matcher, state, view_incomplete_label(view));
    state = matcher_follow(view->matcher, state, sample->stack);
    if (sample->flags & SAMPLE_OFF_CPU)
        state = matcher_step(view->matcher, state, view_off_cpu_label(view));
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

uint64_t view_count_selected(const struct view *view, struct range range)
{
    const GArray *samples = view->profile->batch->samples;
    uint64_t count = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        count += view->threads[sample.thread].selected && clip_to_range(&sample, range);
    }
    return count;
}

enum verdict view_judge(const struct view *view, struct sample *sample, uint32_t *stack)
{
    uint32_t state;
    enum verdict verdict = judge(view, sample, &state);
    if (stack && verdict == VERDICT_SHOWN) {
        struct view_stack key = stack_key(view, sample);
        uint32_t hash = intern_table_hash(&view->stacks, &key, STACK_KEY_BYTES);
        *stack =
            intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, intern_table_starts_with);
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
    uint32_t id =
        intern_table_find(&view->stacks, &key, STACK_KEY_BYTES, hash, intern_table_starts_with);
    if (!id)
        id = intern_table_insert(&view->stacks, &key, hash);
    struct view_stack *stack = intern_table_entry(&view->stacks, id);
    view->summary.stolen_ns +=
        MIN(sample->stolen_us * NS_PER_US, INT64_MAX - view->summary.stolen_ns);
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
    view_paths_init(view);
    intern_table_init(&view->stacks, sizeof(struct view_stack));

    if (!prepare_patterns(view, error))
        return NULL;
    choose_threads(view);
    view->regions = region_filter_new(profile, filters);
    gather_samples(view);
    if (view->matcher)
        view->tallies = matcher_tally(view->matcher);
    if (!view_paths_build(view, error))
        return NULL;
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
    g_free(view->tallies);
    frame_table_free(view->frames);
    view_paths_clear(view);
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

const GPtrArray *view_named_code(const struct view *view)
{
    return frame_table_named_code(view->frames);
}

uint32_t view_stack_count(const struct view *view)
{
    return view->stacks.count;
}

const struct view_stack *view_stack(const struct view *view, uint32_t id)
{
    return intern_table_entry(&view->stacks, id);
}
