#include "daemon/thinning/waits.h"

#include "common/compare.h"
#include "daemon/thinning/draw.h"
#include "daemon/thinning/level.h"

/* In each cell, a process keeps this many of its longest stalls, and of its other timed waits. */
#define STALLS_KEPT 16
#define OTHERS_KEPT 2
/* A wait that comes this close to an end of the input may go on in the next file. */
#define EDGE_NS (2 * NS_PER_S)
/* A thread's sums with the same flags keep this many stacks in a cell. */
#define STACKS_KEPT 3
/* A process keeps this many threads apart, and also any that waited for half a cell. Its other
 * threads share their sums. */
#define THREADS_KEPT 256
#define SHARED_STACKS_KEPT 16
/* A sum that spans more cells than this stays as it is, so that its parts cannot fill memory. */
#define SPLIT_MAX_CELLS 64

struct run {
    const struct dictionary *dictionary;
    int64_t cell_ns;
    uint32_t *lanes; /* by thread: itself, or 0 if it shares its sums */
    GRand *random;
    GArray *out;
};

static uint32_t process_of(const struct run *run, const struct sample *wait)
{
    return dictionary_thread(run->dictionary, wait->thread)->process;
}

static int compare_threads(const void *left_wait, const void *right_wait)
{
    const struct sample *left = left_wait, *right = right_wait;
    return ORDER(left->thread, right->thread) ?: ORDER(left->time_ns, right->time_ns);
}

static void join_parts(GArray *timed)
{
    g_array_sort(timed, compare_threads);
    struct sample *waits = (struct sample *)timed->data;
    guint kept = 0;
    for (guint i = 0; i < timed->len; i++) {
        struct sample *last = kept ? &waits[kept - 1] : NULL;
        if (last && last->thread == waits[i].thread && last->stack == waits[i].stack &&
            last->flags == waits[i].flags && last->time_ns + last->weight_ns == waits[i].time_ns)
            last->weight_ns += waits[i].weight_ns;
        else
            waits[kept++] = waits[i];
    }
    g_array_set_size(timed, kept);
}

static bool is_stall(const struct sample *wait)
{
    enum wait_reason reason = wait_reason_of(wait->flags);
    return wait->flags & (SAMPLE_UNUSUAL | SAMPLE_HELD) || reason == WAIT_DISK ||
           reason == WAIT_PAGE || reason == WAIT_CPU;
}

static int compare_cells(const struct run *run, const struct sample *left,
                         const struct sample *right)
{
    return ORDER(process_of(run, left), process_of(run, right))
               ?: ORDER(cell_start_ns(left->time_ns, run->cell_ns),
                        cell_start_ns(right->time_ns, run->cell_ns));
}

static int compare_longest_first(const void *left_wait, const void *right_wait, void *run)
{
    const struct sample *left = left_wait, *right = right_wait;
    return compare_cells(run, left, right) ?: ORDER(right->weight_ns, left->weight_ns);
}

/* Appends the wait as one sum for each cell that it touches. */
static void add_sums(const struct run *run, struct sample wait, GArray *sums)
{
    if (!(wait.flags & SAMPLE_SUMMED))
        wait.count = 1;
    wait.flags |= SAMPLE_SUMMED;
    int64_t until_ns = wait.time_ns + sample_extent_ns(&wait);
    for (int64_t cell = cell_start_ns(wait.time_ns, run->cell_ns); cell < until_ns;
         cell += run->cell_ns) {
        struct sample part = wait;
        if (wait_clip(&part, cell, cell + run->cell_ns))
            g_array_append_val(sums, part);
    }
}

static void keep_longest(struct run *run, GArray *timed, int64_t since_ns, int64_t until_ns,
                         GArray *sums)
{
    g_array_sort_with_data(timed, compare_longest_first, run);
    const struct sample *waits = (const struct sample *)timed->data;
    int places[2] = {0};
    for (guint i = 0; i < timed->len; i++) {
        if (!i || compare_cells(run, &waits[i - 1], &waits[i])) {
            places[false] = OTHERS_KEPT;
            places[true] = STALLS_KEPT;
        }
        bool is_long = waits[i].weight_ns >= run->cell_ns / 2 ||
                       waits[i].time_ns < since_ns + EDGE_NS ||
                       waits[i].time_ns + waits[i].weight_ns > until_ns - EDGE_NS;
        if (is_long || places[is_stall(&waits[i])]-- > 0)
            g_array_append_val(run->out, waits[i]);
        else
            add_sums(run, waits[i], sums);
    }
}

static uint32_t *assign_lanes(const struct run *run, const GArray *sums)
{
    uint32_t count = dictionary_count(run->dictionary, ENTRY_THREAD);
    g_autofree int64_t *waited_ns = g_new0(int64_t, (size_t)count + 1);
    for (guint i = 0; i < sums->len; i++)
        waited_ns[g_array_index(sums, struct sample, i).thread] +=
            g_array_index(sums, struct sample, i).weight_ns;
    g_autofree uint32_t *threads =
        g_new0(uint32_t, (size_t)dictionary_count(run->dictionary, ENTRY_PROCESS) + 1);
    uint32_t *lanes = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++)
        if (waited_ns[id] >= run->cell_ns / 2 ||
            (waited_ns[id] &&
             threads[dictionary_thread(run->dictionary, id)->process]++ < THREADS_KEPT))
            lanes[id] = id;
    return lanes;
}

/* Weight moves only between sums that are equal in this order. */
static int compare_groups(const struct run *run, const struct sample *left,
                          const struct sample *right)
{
    return compare_cells(run, left, right)
               ?: ORDER(run->lanes[left->thread], run->lanes[right->thread])
                      ?: ORDER(left->flags, right->flags);
}

static int compare_sums(const void *left_wait, const void *right_wait, void *run)
{
    const struct sample *left = left_wait, *right = right_wait;
    return compare_groups(run, left, right)
               ?: ORDER(left->stack, right->stack) ?: ORDER(left->thread, right->thread);
}

/* Returns how many sums are left. */
static size_t add_equal_sums(struct sample *sums, size_t count)
{
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        struct sample *last = &sums[kept - 1];
        if (last->stack != sums[i].stack || last->thread != sums[i].thread) {
            sums[kept++] = sums[i];
            continue;
        }
        last->weight_ns += sums[i].weight_ns;
        last->count += MIN(sums[i].count, UINT32_MAX - last->count);
    }
    return kept;
}

/* A sum that is heavier than its span would reach past it, so such a sum becomes several. */
static void spread_sum(struct sample sum, int64_t since_ns, int64_t span_ns, GArray *out)
{
    sum.time_ns = since_ns;
    sum.span_ms = span_ns / NS_PER_MS;
    for (int64_t pieces = (sum.weight_ns - 1) / span_ns + 1; pieces > 0; pieces--) {
        struct sample piece = sum;
        sum.weight_ns -= piece.weight_ns /= pieces;
        sum.count -= piece.count /= pieces;
        g_array_append_val(out, piece);
    }
}

static void thin_group(const struct run *run, struct sample *sums, size_t count, GArray *drawn)
{
    int64_t since_ns = INT64_MAX;
    int64_t until_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        since_ns = MIN(since_ns, cell_start_ns(sums[i].time_ns, NS_PER_MS));
        until_ns =
            MAX(until_ns, cell_border_ns(sums[i].time_ns + sample_extent_ns(&sums[i]), NS_PER_MS));
    }
    bool is_shared = !run->lanes[sums->thread] ||
                     dictionary_process(run->dictionary, process_of(run, sums))->pool;
    draw_samples(sums, add_equal_sums(sums, count), is_shared ? SHARED_STACKS_KEPT : STACKS_KEPT,
                 g_rand_double(run->random), g_array_set_size(drawn, 0));
    for (guint i = 0; i < drawn->len; i++)
        spread_sum(g_array_index(drawn, struct sample, i), since_ns,
                   MAX(until_ns - since_ns, NS_PER_MS), run->out);
}

static void thin_sums(struct run *run, GArray *array)
{
    g_autofree uint32_t *lanes = assign_lanes(run, array);
    run->lanes = lanes;
    g_array_sort_with_data(array, compare_sums, run);
    struct sample *sums = (struct sample *)array->data;
    g_autoptr(GArray) drawn = g_array_new(FALSE, FALSE, sizeof(struct sample));
    for (guint first = 0, end = 0; first < array->len; first = end) {
        while (end < array->len && !compare_groups(run, &sums[first], &sums[end]))
            end++;
        thin_group(run, &sums[first], end - first, drawn);
    }
    run->lanes = NULL;
}

void waits_thin(GArray *samples, const struct dictionary *dictionary, int64_t cell_ns,
                int64_t since_ns, int64_t until_ns)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(since_ns / NS_PER_MS);
    struct run run = {dictionary, cell_ns, NULL, random, samples};
    g_autoptr(GArray) timed = g_array_new(FALSE, FALSE, sizeof(struct sample));
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct sample));
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct sample wait = g_array_index(samples, struct sample, i);
        if (!(wait.flags & SAMPLE_SUMMED))
            g_array_append_val(timed, wait);
        else if (sample_extent_ns(&wait) <= SPLIT_MAX_CELLS * cell_ns)
            add_sums(&run, wait, sums);
        else
            g_array_index(samples, struct sample, kept++) = wait;
    }
    g_array_set_size(samples, kept);
    join_parts(timed);
    keep_longest(&run, timed, since_ns, until_ns, sums);
    thin_sums(&run, sums);
    g_array_sort(samples, compare_threads);
}
