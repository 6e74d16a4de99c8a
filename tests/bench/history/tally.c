#include "tests/bench/history/tally.h"

#include <inttypes.h>
#include <stdio.h>

enum sum_kind {
    SUM_PROGRAM,
    SUM_SELF,
    SUM_TOTAL,
    SUM_KIND_COUNT
};

struct tally {
    const char *name;
    struct stretch range;
    GHashTable *sums; /* int64_t[SUM_KIND_COUNT], by name */
};

struct tally *tally_new(const char *name, struct stretch range)
{
    struct tally tally = {name, range,
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return g_memdup2(&tally, sizeof tally);
}

void tally_free(struct tally *tally)
{
    g_hash_table_unref(tally->sums);
    g_free(tally);
}

/* Adds a function's time to `sums`, by the id of its name. Only an inlined function can be on a
 * stack twice, and then its total counts twice, so inlined functions get no total. */
static void sum_functions(const struct dictionary *dictionary, int64_t *self_ns,
                          int64_t (*sums)[SUM_KIND_COUNT])
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    g_autofree int64_t *below_ns = g_new0(int64_t, (size_t)count + 1);
    for (uint32_t id = count; id > 0; id--) {
        int64_t total_ns = self_ns[id] + below_ns[id];
        if (!total_ns)
            continue;
        const struct stack_entry *stack = dictionary_stack(dictionary, id);
        size_t depth;
        const struct source_frame *frames = dictionary_frames(dictionary, stack->location, &depth);
        sums[dictionary_function(dictionary, frames[depth - 1].function)->name][SUM_SELF] +=
            self_ns[id];
        sums[dictionary_function(dictionary, frames[0].function)->name][SUM_TOTAL] += total_ns;
        below_ns[stack->parent] += total_ns;
    }
}

void tally_add(struct tally *tally, const struct dictionary *dictionary, const GArray *samples)
{
    uint32_t string_count = dictionary_count(dictionary, ENTRY_STRING);
    int64_t(*sums)[SUM_KIND_COUNT] = g_malloc0_n((size_t)string_count + 1, sizeof *sums);
    g_autofree int64_t *self_ns =
        g_new0(int64_t, (size_t)dictionary_count(dictionary, ENTRY_STACK) + 1);
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        if (sample.flags & SAMPLE_OFF_CPU ||
            !sample_clip(&sample, tally->range.since_ns, tally->range.until_ns))
            continue;
        uint32_t process = dictionary_thread(dictionary, sample.thread)->process;
        sums[dictionary_process(dictionary, process)->name][SUM_PROGRAM] += sample.weight_ns;
        self_ns[sample.stack] += sample.weight_ns;
    }
    sum_functions(dictionary, self_ns, sums);

    for (uint32_t id = 1; id <= string_count; id++) {
        if (!sums[id][SUM_PROGRAM] && !sums[id][SUM_SELF] && !sums[id][SUM_TOTAL])
            continue;
        const char *name = dictionary_string(dictionary, id);
        int64_t *known = g_hash_table_lookup(tally->sums, name);
        if (!known)
            g_hash_table_insert(tally->sums, g_strdup(name),
                                known = g_new0(int64_t, SUM_KIND_COUNT));
        for (int kind = 0; kind < SUM_KIND_COUNT; kind++)
            known[kind] += sums[id][kind];
    }
    g_free(sums);
}

void tally_print(const struct tally *tally)
{
    static const char *const kinds[SUM_KIND_COUNT] = {"program", "self", "total"};
    GHashTableIter each;
    const char *name;
    const int64_t *sums;
    g_hash_table_iter_init(&each, tally->sums);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&sums))
        for (int kind = 0; kind < SUM_KIND_COUNT; kind++)
            if (sums[kind])
                printf("tally %s %s %s %" PRId64 "\n", tally->name, kinds[kind], name, sums[kind]);
}
