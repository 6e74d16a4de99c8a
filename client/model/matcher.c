#include "client/model/matcher.h"

#include "common/stream/intern-table.h"

#define WORD_BITS 64
#define WORDS_MAX (PATTERN_MAX_STEPS / WORD_BITS)

/* `current` and `passed` each have one bit for each step of each pattern. The table of states
 * stores only as many `words` as the patterns need. */
struct state {
    struct match match;
    uint8_t padding[sizeof(uint64_t) - sizeof(struct match)];
    struct {
        uint64_t current; /* the latest frames match the pattern up to this step */
        uint64_t passed;  /* on a pattern's last step: the pattern has matched */
    } words[WORDS_MAX];
};

struct transition {
    uint32_t from;
    uint32_t steps;
    uint32_t to;
};

/* Caches the state after a dictionary stack (`to`), and the state that the match started from.
 * Stacks share prefixes, so most prefixes are matched only once. */
struct cached_result {
    uint32_t from_plus_one;
    uint32_t to;
};

struct matcher {
    const GPtrArray *patterns;
    struct frame_table *frames;
    const struct dictionary *dictionary;
    bool has_focus;
    /* unsigned, by step: the lowest fit of any function in matcher_new()'s `code` */
    GArray *closest_fits;
    struct intern_table step_sets; /* bit sets of the steps that a function matches */
    struct intern_table states;
    struct intern_table transitions;
    /* uint32_t, by function: an id in step_sets, or 0 until first use */
    GArray *steps_of_function;
    GArray *tallies;                      /* struct pattern_tally, by state */
    struct cached_result *cached_results; /* indexed by dictionary stack id */
    GArray *pending_stacks;               /* scratch space for matcher_follow() */
};

static void add_closest_fits(struct matcher *matcher, const struct pattern *pattern,
                             const GPtrArray *code)
{
    for (guint step = 0; step < pattern->step_count; step++) {
        unsigned closest = pattern_closest_fit(pattern, step, code);
        g_array_append_val(matcher->closest_fits, closest);
    }
}

struct matcher *matcher_new(const GPtrArray *patterns, const GPtrArray *code,
                            struct frame_table *frames, const struct dictionary *dictionary)
{
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){
        .patterns = patterns,
        .frames = frames,
        .dictionary = dictionary,
        .closest_fits = g_array_new(FALSE, FALSE, sizeof(unsigned)),
        .steps_of_function = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .tallies = g_array_new(FALSE, TRUE, sizeof(struct pattern_tally)),
        .cached_results =
            g_new0(struct cached_result, (size_t)dictionary_count(dictionary, ENTRY_STACK) + 1),
        .pending_stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    size_t steps = 0;
    for (guint i = 0; i < patterns->len; i++) {
        const struct pattern *pattern = patterns->pdata[i];
        steps += pattern->step_count;
        add_closest_fits(matcher, pattern, code);
        matcher->has_focus |= pattern->effect == PATTERN_FOCUS;
    }
    size_t set_bytes = (steps + WORD_BITS - 1) / WORD_BITS * sizeof(uint64_t);
    intern_table_init(&matcher->step_sets, set_bytes);
    intern_table_init(&matcher->states, offsetof(struct state, words) + 2 * set_bytes);
    intern_table_init(&matcher->transitions, sizeof(struct transition));
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    intern_table_clear(&matcher->step_sets);
    intern_table_clear(&matcher->states);
    intern_table_clear(&matcher->transitions);
    g_array_unref(matcher->steps_of_function);
    g_array_unref(matcher->closest_fits);
    g_array_unref(matcher->tallies);
    g_array_unref(matcher->pending_stacks);
    g_free(matcher->cached_results);
    g_free(matcher);
}

static uint32_t intern(struct intern_table *table, const void *entry)
{
    uint32_t hash = intern_table_hash(table, entry, table->entry_bytes);
    return intern_table_find(table, entry, table->entry_bytes, hash, intern_table_starts_with)
               ?: intern_table_insert(table, entry, hash);
}

static uint64_t mask_of(guint bit)
{
    return UINT64_C(1) << bit % WORD_BITS;
}

static struct state state_at(const struct matcher *matcher, uint32_t id)
{
    struct state state = {0};
    memcpy(&state, intern_table_entry(&matcher->states, id), matcher->states.entry_bytes);
    state.match.unfocused |= !id && matcher->has_focus;
    return state;
}

static uint32_t steps_of(struct matcher *matcher, uint32_t function)
{
    if (function >= matcher->steps_of_function->len)
        g_array_set_size(matcher->steps_of_function, function + 1);
    uint32_t *id = &g_array_index(matcher->steps_of_function, uint32_t, function);
    if (*id)
        return *id;

    uint64_t set[WORDS_MAX] = {0};
    for (guint i = 0, bit = 0; i < matcher->patterns->len; i++) {
        const struct pattern *pattern = matcher->patterns->pdata[i];
        for (guint step = 0; step < pattern->step_count; step++, bit++) {
            unsigned fit =
                pattern_step_fit(pattern, step, frame_table_function(matcher->frames, function));
            if (fit != FIT_NONE && fit <= g_array_index(matcher->closest_fits, unsigned, bit))
                set[bit / WORD_BITS] |= mask_of(bit);
        }
    }
    return *id = intern(&matcher->step_sets, set);
}

static void apply(struct match *match, const struct pattern *pattern)
{
    match->unfocused &= pattern->effect != PATTERN_FOCUS;
    match->hidden |= pattern->effect == PATTERN_HIDE;
    match->collapsed |= pattern->effect == PATTERN_COLLAPSE;
    match->skipped |= pattern->effect == PATTERN_SKIP;
    match->colour = pattern->colour ?: match->colour;
}

static uint32_t advance(struct matcher *matcher, uint32_t from, uint32_t steps)
{
    const uint64_t *set = intern_table_entry(&matcher->step_sets, steps);
    const struct state before = state_at(matcher, from);
    struct state after = before;
    after.match.skipped = false;
    for (guint word = 0; word < WORDS_MAX; word++)
        after.words[word].current = 0;

    for (guint i = 0, bit = 0; i < matcher->patterns->len; i++) {
        const struct pattern *pattern = matcher->patterns->pdata[i];
        for (guint step = 0; step < pattern->step_count; step++, bit++) {
            if (!(set[bit / WORD_BITS] & mask_of(bit)) ||
                (step && !(before.words[(bit - 1) / WORD_BITS].current & mask_of(bit - 1))))
                continue;
            if (step + 1 < pattern->step_count) {
                after.words[bit / WORD_BITS].current |= mask_of(bit);
            } else {
                after.words[bit / WORD_BITS].passed |= mask_of(bit);
                apply(&after.match, pattern);
            }
        }
    }
    for (guint word = 0; after.match.skipped && word < WORDS_MAX; word++)
        after.words[word].current |= before.words[word].current;
    return intern(&matcher->states, &after);
}

uint32_t matcher_step(struct matcher *matcher, uint32_t state, uint32_t function)
{
    const size_t key_bytes = offsetof(struct transition, to);
    struct transition transition = {.from = state, .steps = steps_of(matcher, function)};
    uint32_t hash = intern_table_hash(&matcher->transitions, &transition, key_bytes);
    uint32_t id = intern_table_find(&matcher->transitions, &transition, key_bytes, hash,
                                    intern_table_starts_with);
    if (id)
        return ((const struct transition *)intern_table_entry(&matcher->transitions, id))->to;
    transition.to = advance(matcher, state, transition.steps);
    intern_table_insert(&matcher->transitions, &transition, hash);
    return transition.to;
}

uint32_t matcher_follow(struct matcher *matcher, uint32_t state, uint32_t stack)
{
    struct cached_result cached_result = {.from_plus_one = state + 1, .to = state};
    for (; stack && matcher->cached_results[stack].from_plus_one != cached_result.from_plus_one;
         stack = dictionary_stack(matcher->dictionary, stack)->parent)
        g_array_append_val(matcher->pending_stacks, stack);
    if (stack)
        cached_result = matcher->cached_results[stack];
    if (!matcher->pending_stacks->len)
        return cached_result.to;

    for (guint i = matcher->pending_stacks->len; i > 0; i--) {
        stack = g_array_index(matcher->pending_stacks, uint32_t, i - 1);
        size_t count;
        const struct frame *frames = frame_table_expand(
            matcher->frames, dictionary_stack(matcher->dictionary, stack)->location, &count);
        for (size_t j = 0; j < count; j++)
            cached_result.to = matcher_step(matcher, cached_result.to, frames[j].function);
        matcher->cached_results[stack] = cached_result;
    }
    g_array_set_size(matcher->pending_stacks, 0);
    return cached_result.to;
}

struct match matcher_match(const struct matcher *matcher, uint32_t state)
{
    return *(const struct match *)intern_table_entry(&matcher->states, state);
}

void matcher_count(struct matcher *matcher, uint32_t state, int64_t shown_ns)
{
    if (state >= matcher->tallies->len)
        g_array_set_size(matcher->tallies, state + 1);
    struct pattern_tally *tally = &g_array_index(matcher->tallies, struct pattern_tally, state);
    tally->matched = true;
    tally->shown_ns += shown_ns;
}

struct pattern_tally *matcher_tally(const struct matcher *matcher)
{
    struct pattern_tally *sums = g_new0(struct pattern_tally, matcher->patterns->len);
    for (guint id = 0; id < matcher->tallies->len; id++) {
        struct pattern_tally tally = g_array_index(matcher->tallies, struct pattern_tally, id);
        const struct state state = state_at(matcher, id);
        for (guint i = 0, end = 0; tally.matched && i < matcher->patterns->len; i++) {
            end += ((const struct pattern *)matcher->patterns->pdata[i])->step_count;
            if (state.words[(end - 1) / WORD_BITS].passed & mask_of(end - 1)) {
                sums[i].matched = true;
                sums[i].shown_ns += tally.shown_ns;
            }
        }
    }
    return sums;
}
