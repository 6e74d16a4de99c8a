/* Applies the patterns to a profile's totals by stack. The totals that pass become the view's
 * stacks, from which view-paths.c builds the call tree. */
#include "client/model/view.h"

#include "client/model/view-interpreted.h"
#include "client/model/view-paths.h"
#include "common/clock.h"

/* Returns the matcher's state after the last frame of the total's stack. */
static uint32_t match_patterns(const struct view *view, const struct stack_total *total)
{
    uint32_t state = matcher_step(
        view->matcher, 0, view_group_function(view, view_thread_group(view, total->thread)));
    if (total->flags & SAMPLE_INCOMPLETE)
        state = matcher_step(view->matcher, state, view_incomplete_function(view));
    state = matcher_follow(view->matcher, state, total->stack);
    if (total->flags & SAMPLE_OFF_CPU)
        state = matcher_step(view->matcher, state, view_off_cpu_function(view));
    return state;
}

/* Returns the total's verdict after --focus and --hide. Sets *state if patterns were matched. */
static enum verdict apply_patterns(const struct view *view, const struct stack_total *total,
                                   uint32_t *state)
{
    if (!view->matcher || total->verdict <= VERDICT_UNSELECTED)
        return total->verdict;
    *state = match_patterns(view, total);
    struct match match = matcher_match(view->matcher, *state);
    return match.unfocused ? VERDICT_UNFOCUSED : match.hidden ? VERDICT_HIDDEN : total->verdict;
}

/* Returns the id of the new stack. */
static uint32_t add_stack(struct view *view, const struct stack_total *total)
{
    uint64_t room_ns = INT64_MAX - view->summary.stolen_ns;
    view->summary.stolen_ns +=
        (int64_t)MIN((unsigned __int128)total->stolen_us * NS_PER_US, room_ns);
    view->summary.idle_ns += total->flags & SAMPLE_IDLE ? total->weight_ns : 0;
    view->summary.summed_ns += total->flags & SAMPLE_SUMMED ? total->weight_ns : 0;
    view->summary.thinning.kept += total->flags & SAMPLE_OFF_CPU ? 0 : total->samples;
    view->summary.thinning.dropped += total->dropped;
    view->summary.thinning.variance += total->thinning_variance;
    struct view_stack stack = {
        .group = view_thread_group(view, total->thread),
        .stack = total->stack,
        .flags = total->flags,
        .samples = total->samples,
        .dropped = total->dropped,
        .weight_ns = total->weight_ns,
        .squared_weights = total->squared_weights,
    };
    return g_array_append_val(view->stacks, stack)->len - 1;
}

static void count_left_out(struct summary *summary, const struct stack_total *total,
                           enum verdict verdict)
{
    /* Samples that are both suspended and removed by a pattern are counted under neither cause,
     * because dropping one of the two filters would not show them. */
    if (verdict == VERDICT_SUSPENDED) {
        summary->suspended_samples += total->samples;
        summary->suspended_ns += total->weight_ns;
    } else if (verdict == VERDICT_IDLE) {
        summary->idle_left_out_ns += total->weight_ns;
    } else if (verdict == VERDICT_HIDDEN && total->verdict == VERDICT_SHOWN) {
        summary->hidden_samples += total->samples;
        summary->hidden_ns += total->weight_ns;
    } else if (verdict == VERDICT_UNFOCUSED && total->verdict == VERDICT_SHOWN) {
        summary->unfocused_samples += total->samples;
        summary->unfocused_ns += total->weight_ns;
    }
}

/* Returns, for each total, the value that `stack_of_sample` must have for the total's samples. */
static uint32_t *add_totals(struct view *view, struct stack_totals *totals)
{
    size_t slots = (size_t)totals->count + 1;
    uint32_t *stack_of_total = g_new0(uint32_t, slots);
    view->stacks = g_array_sized_new(FALSE, FALSE, sizeof(struct view_stack), slots);
    g_array_append_vals(view->stacks, &(struct view_stack){0}, 1);
    struct thinning *thinning = &view->summary.thinning;
    *thinning = view->sample_filter->thinning;
    for (uint32_t id = 1; id <= totals->count; id++) {
        const struct stack_total *total = &totals->stacks[id];
        uint32_t state = 0;
        enum verdict verdict = apply_patterns(view, total, &state);
        if (state)
            matcher_count(view->matcher, state, verdict == VERDICT_SHOWN ? total->weight_ns : 0);
        if (verdict == VERDICT_SHOWN)
            stack_of_total[id] = add_stack(view, total);
        else if (verdict == VERDICT_SUSPENDED)
            stack_of_total[id] = VIEW_STACK_SUSPENDED;
        count_left_out(&view->summary, total, verdict);
    }
    thinning->total_variance = MIN(totals->total_variance, thinning->variance);
    view->summary.unselected_samples = totals->unselected_samples;
    view->summary.selected_in_range = totals->selected_in_range;
    view->summary.selected_in_profile = totals->selected_in_profile;
    view->thread_totals = g_steal_pointer(&totals->threads);
    view->latest_sample_ns = g_steal_pointer(&totals->latest_sample_ns);
    return stack_of_total;
}

static void build_stacks(struct view *view)
{
    guint sample_count = view->profile->batch->samples->len;
    uint32_t *ids = g_new0(uint32_t, sample_count);
    struct totals_options options = {.grouping = TOTALS_BY_GROUP, .total_of_sample = ids};
    scoped(stack_totals) totals = stack_totals_new(view->profile, view->sample_filter, options);
    g_autofree uint32_t *stack_of_total = add_totals(view, totals);
    /* Converts `ids` from the ids of totals to those of the view's stacks. If every total is shown,
     * the two are equal. */
    if (view_stack_count(view) < totals->count)
        for (guint i = 0; i < sample_count; i++)
            ids[i] = stack_of_total[ids[i]];
    view->stack_of_sample = ids;
}

bool view_best_verdict(const struct view *view, const bool *is_marked, enum verdict *verdict)
{
    struct totals_options options = {.grouping = TOTALS_BY_GROUP, .keep_rejected = true};
    scoped(stack_totals) totals = stack_totals_new(view->profile, view->sample_filter, options);
    bool found = false;
    *verdict = VERDICT_OUT_OF_RANGE;
    for (uint32_t id = 1; id <= totals->count; id++) {
        const struct stack_total *total = &totals->stacks[id];
        if (!is_marked[total->stack])
            continue;
        enum verdict own = apply_patterns(view, total, &(uint32_t){0});
        *verdict = MAX(*verdict, own);
        found = true;
    }
    return found;
}

bool view_selects_thread(const struct view *view, uint32_t thread)
{
    return view->sample_filter->is_selected[thread];
}

uint32_t view_thread_group(const struct view *view, uint32_t thread)
{
    return view->sample_filter->group_of_thread[thread];
}

static bool copy_patterns(struct view *view, const GPtrArray *patterns, GError **error)
{
    for (guint i = 0; i < patterns->len; i++) {
        const struct pattern *pattern = patterns->pdata[i];
        g_autofree char *text = pattern_spell(pattern);
        if (!patterns_add(view->patterns, pattern->effect, text, error))
            return false;
    }
    return true;
}

/* Returns, for each location, whether a selected thread was ever sampled in it. The time range does
 * not count, so that a pattern keeps its meaning while the user moves through time. */
static bool *find_selected_locations(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    const GArray *samples = view->profile->batch->samples;
    uint32_t stacks = dictionary_count(dictionary, ENTRY_STACK);
    g_autofree bool *is_sampled = g_new0(bool, (size_t)stacks + 1);
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        is_sampled[sample->stack] |= view_selects_thread(view, sample->thread);
    }
    bool *is_selected = g_new0(bool, (size_t)dictionary_count(dictionary, ENTRY_LOCATION) + 1);
    for (uint32_t id = stacks; id > 0; id--) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        is_sampled[node->parent] |= is_sampled[id];
        is_selected[node->location] |= is_sampled[id];
    }
    return is_selected;
}

/* Returns the set of the functions that the selected threads ran, or NULL if that may be any. */
static GHashTable *find_selected_code(const struct view *view)
{
    if (selection_is_empty(view->filters->selection) && !view->filters->no_inline)
        return NULL;
    g_autofree bool *is_selected = find_selected_locations(view);
    GHashTable *code = g_hash_table_new(NULL, NULL);
    for (uint32_t id = dictionary_count(view->profile->dictionary, ENTRY_LOCATION); id > 0; id--)
        if (is_selected[id])
            frame_table_collect_code(view->frames, id, code);
    return code;
}

static GPtrArray *find_contenders(const struct view *view)
{
    g_autoptr(GHashTable) code = find_selected_code(view);
    const GPtrArray *named = view_named_code(view);
    GPtrArray *contenders = g_ptr_array_new();
    for (guint i = 0; i < named->len; i++)
        if ((!code || g_hash_table_contains(code, named->pdata[i])) &&
            !view_folds(view, named->pdata[i]))
            g_ptr_array_add(contenders, named->pdata[i]);
    return contenders;
}

static bool prepare_patterns(struct view *view, GError **error)
{
    view->patterns = patterns_new();
    if (!copy_patterns(view, view->profile->patterns, error) ||
        !copy_patterns(view, view->filters->patterns, error))
        return false;
    if (!view->patterns->len)
        return true;
    view->removes_frames =
        view_has_pattern(view, PATTERN_COLLAPSE) || view_has_pattern(view, PATTERN_SKIP);
    view->contenders = find_contenders(view);
    view->matcher =
        matcher_new(view->patterns, view->contenders, view->frames, view->profile->dictionary);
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
    /* This adds to the dictionary, so it comes before the tables that are sized by it. */
    view->sample_filter = sample_filter_new(profile, filters, view->range);
    view->frames = frame_table_new(profile->dictionary, !filters->no_inline);
    view_paths_init(view);

    if (!prepare_patterns(view, error))
        return NULL;
    build_stacks(view);
    if (view->matcher)
        view->tallies = matcher_tally(view->matcher);
    if (!view_paths_build(view, error))
        return NULL;
    view_interpreted_count(view);
    summary_add_events(&view->summary, profile->batch->events, view->range);
    return g_steal_pointer(&view);
}

void view_free(struct view *view)
{
    if (!view)
        return;
    matcher_free(view->matcher);
    sample_filter_free(view->sample_filter);
    g_ptr_array_unref(view->patterns);
    g_free(view->tallies);
    g_clear_pointer(&view->contenders, g_ptr_array_unref);
    frame_table_free(view->frames);
    view_paths_clear(view);
    g_clear_pointer(&view->stacks, g_array_unref);
    g_free(view->stack_of_sample);
    g_free(view->thread_totals);
    g_free(view->latest_sample_ns);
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

const struct frame *view_location_frames(const struct view *view, uint32_t location, size_t *count)
{
    return frame_table_expand(view->frames, location, count);
}

bool view_has_pattern(const struct view *view, enum pattern_effect effect)
{
    for (guint i = 0; i < view->patterns->len; i++)
        if (((const struct pattern *)view->patterns->pdata[i])->effect == effect)
            return true;
    return false;
}

bool view_folds_runtime(const struct view *view)
{
    return view->sample_filter->folding;
}

bool view_folds(const struct view *view, const struct function *function)
{
    const struct runtime_folding *folding = view->sample_filter->folding;
    return folding &&
           (function->is_runtime ||
            (function->is_host && g_hash_table_contains(folding->host_names, function->name)));
}

uint32_t view_stack_count(const struct view *view)
{
    return view->stacks->len - 1;
}

const struct view_stack *view_stack(const struct view *view, uint32_t id)
{
    g_assert(id < view->stacks->len);
    return &g_array_index(view->stacks, struct view_stack, id);
}
