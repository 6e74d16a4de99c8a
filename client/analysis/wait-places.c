#include "client/analysis/wait-places.h"

#include "client/model/process-lives.h"
#include "client/model/view-samples.h"

#define KEY_BYTES offsetof(struct wait_place, total_ns)

struct tally {
    const struct view *view;
    struct wait_frames *frames;
    struct intern_table places;  /* struct wait_place */
    uint32_t *place_of_stack;    /* by the view's stack id; 0 for CPU time */
    struct intern_table members; /* struct member */
};

/* A thread that waited at a place. Place 0 stands for all the idle ones. */
struct member {
    uint64_t place;
    uint64_t thread; /* from thread_key() */
};

static void add_stack(struct tally *tally, uint32_t id)
{
    const struct view_stack *stack = view_stack(tally->view, id);
    struct frame frame = wait_frames_find(tally->frames, id);
    struct wait_place key = {
        .group = stack->group,
        .function = frame.function,
        .reason = wait_reason_of(stack->flags),
        .is_idle = !!(stack->flags & SAMPLE_IDLE),
    };
    uint32_t hash = intern_table_hash(&tally->places, &key, KEY_BYTES);
    tally->place_of_stack[id] =
        intern_table_find(&tally->places, &key, KEY_BYTES, hash, intern_table_starts_with)
            ?: intern_table_insert(&tally->places, &key, hash);
    struct wait_place *place = intern_table_entry(&tally->places, tally->place_of_stack[id]);
    place->total_ns += stack->weight_ns;
    place->summed_ns += stack->flags & SAMPLE_SUMMED ? stack->weight_ns : 0;
    if (!place->stack || stack->weight_ns > view_stack(tally->view, place->stack)->weight_ns) {
        place->stack = id;
        place->call = frame.source;
    }
}

static bool add_member(struct tally *tally, uint32_t place, uint32_t thread)
{
    struct member member = {place, thread_key(tally->view->profile->dictionary, thread)};
    uint32_t hash = intern_table_hash(&tally->members, &member, sizeof member);
    return !intern_table_find(&tally->members, &member, sizeof member, hash,
                              intern_table_starts_with) &&
           intern_table_insert(&tally->members, &member, hash);
}

/* Counts each place's threads and its summed waits. Returns the number of idle threads. */
static uint32_t add_samples(struct tally *tally)
{
    uint32_t idle_threads = 0;
    for (struct sample_cursor cursor = {0};
         tally->places.count && view_next_sample(tally->view, &cursor);) {
        uint32_t id = tally->place_of_stack[cursor.stack];
        if (!id)
            continue;
        struct wait_place *place = intern_table_entry(&tally->places, id);
        const struct sample *wait = &cursor.sample;
        if (add_member(tally, id, wait->thread)) {
            place->threads++;
            idle_threads += place->is_idle && add_member(tally, 0, wait->thread);
        }
        place->count += wait->flags & SAMPLE_SUMMED ? wait->count : 0;
    }
    return idle_threads;
}

static void add_single_waits(struct tally *tally)
{
    g_autoptr(GArray) stalls = stalls_list(tally->view, tally->frames);
    for (guint i = 0; i < stalls->len; i++) {
        const struct stall *stall = &g_array_index(stalls, struct stall, i);
        struct wait_place *place =
            intern_table_entry(&tally->places, tally->place_of_stack[stall->stack]);
        place->count++;
        if (stall->length_ns > place->longest.length_ns)
            place->longest = *stall;
    }
}

double wait_place_percent(const struct view *view, const struct wait_place *place)
{
    const struct summary *summary = &view->summary;
    int64_t whole_ns = place->is_idle ? summary->idle_ns : summary->off_cpu_ns - summary->idle_ns;
    return 100.0 * (double)place->total_ns / (double)MAX(whole_ns, 1);
}

static int compare_places(const void *left_place, const void *right_place, void *view)
{
    const struct wait_place *left = left_place, *right = right_place;
    if (left->is_idle != right->is_idle)
        return left->is_idle ? 1 : -1;
    if (left->total_ns != right->total_ns)
        return left->total_ns > right->total_ns ? -1 : 1;
    return function_compare(view_function(view, left->function),
                            view_function(view, right->function))
               ?: (int)left->reason - (int)right->reason;
}

struct wait_places *wait_places_new(const struct view *view)
{
    scoped(wait_frames) frames = wait_frames_new(view);
    g_autofree uint32_t *place_of_stack = g_new0(uint32_t, (size_t)view_stack_count(view) + 1);
    struct tally tally = {.view = view, .frames = frames, .place_of_stack = place_of_stack};
    intern_table_init(&tally.places, sizeof(struct wait_place));
    intern_table_init(&tally.members, sizeof(struct member));
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        if (view_stack(view, id)->flags & SAMPLE_OFF_CPU)
            add_stack(&tally, id);

    struct wait_places *ranked = g_new0(struct wait_places, 1);
    ranked->idle_threads = add_samples(&tally);
    add_single_waits(&tally);
    ranked->places = g_array_new(FALSE, FALSE, sizeof(struct wait_place));
    for (uint32_t id = 1; id <= tally.places.count; id++) {
        struct wait_place *place = intern_table_entry(&tally.places, id);
        place->count = MAX(place->count, 1); /* a part of a sum may have less than one wait */
        ranked->first_idle += !place->is_idle;
        g_array_append_vals(ranked->places, place, 1);
    }
    g_array_sort_with_data(ranked->places, compare_places, (void *)view);
    intern_table_clear(&tally.places);
    intern_table_clear(&tally.members);
    return ranked;
}

void wait_places_free(struct wait_places *places)
{
    if (!places)
        return;
    g_array_unref(places->places);
    g_free(places);
}
