#include "client/model/view-labels.h"

#include "client/model/container-names.h"
#include "client/model/view-samples.h"

#define TOTAL_KEY_BYTES offsetof(struct label_total, stack)
#define STACK_KEY_BYTES offsetof(struct label_stack, weight_ns)
#define SEVERAL_LABELS UINT32_MAX

static uint32_t find_or_add(struct intern_table *table, const void *entry, size_t key_bytes)
{
    uint32_t hash = intern_table_hash(table, entry, key_bytes);
    return intern_table_find(table, entry, key_bytes, hash, intern_table_starts_with)
               ?: intern_table_insert(table, entry, hash);
}

static struct label_total key_of_thread(const struct view *view, const uint32_t *containers,
                                        uint32_t thread)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t process = dictionary_thread(dictionary, thread)->process;
    return (struct label_total){
        .group = view_thread_group(view, thread),
        .label = process_entry_label(dictionary_process(dictionary, process)),
        .container = containers[process],
    };
}

/* Returns, for each group's string id, 1 + its only label, or SEVERAL_LABELS. */
static uint32_t *find_only_labels(const struct view *view, const uint32_t *containers)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t *labels = g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_STRING) + 1);
    for (uint32_t id = dictionary_count(dictionary, ENTRY_THREAD); id > 0; id--) {
        struct label_total key = key_of_thread(view, containers, id);
        uint32_t *only = &labels[key.group];
        *only = !*only || *only == key.label + 1 ? key.label + 1 : SEVERAL_LABELS;
    }
    return labels;
}

static void add_to_total(struct label_total *total, const struct sample_cursor *at,
                         const struct sample_figures *figures, bool is_exact)
{
    int64_t weight_ns = at->sample.weight_ns;
    total->samples += figures->samples + (is_exact ? figures->dropped : 0);
    if (at->sample.flags & SAMPLE_OFF_CPU) {
        total->stack = total->stack ?: at->stack;
        total->off_cpu_ns += weight_ns;
    } else {
        total->stack = at->stack;
        total->cpu_ns += weight_ns;
        total->squared_weights +=
            figures->squared_weights - (is_exact ? figures->thinning_variance : 0);
    }
}

static void add_to_stack(struct intern_table *stacks, uint32_t label,
                         const struct sample_cursor *at, const struct sample_figures *figures)
{
    struct label_stack key = {.label = label, .stack = at->stack};
    struct label_stack *part =
        intern_table_entry(stacks, find_or_add(stacks, &key, STACK_KEY_BYTES));
    part->weight_ns += at->sample.weight_ns;
    part->squared_weights += figures->squared_weights;
}

static GArray *take_entries(struct intern_table *table, guint entry_bytes)
{
    GArray *entries = g_array_new(FALSE, FALSE, entry_bytes);
    if (table->count)
        g_array_append_vals(entries, intern_table_entry(table, 1), table->count);
    intern_table_clear(table);
    return entries;
}

struct view_labels *view_labels_new(const struct view *view, enum label_detail detail)
{
    struct dictionary *dictionary = view->profile->dictionary;
    g_autofree uint32_t *containers = container_names_new(dictionary);
    g_autofree uint32_t *only_labels =
        detail == LABELS_WITH_STACKS ? find_only_labels(view, containers) : NULL;
    g_autofree uint32_t *total_of_thread =
        g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_THREAD) + 1);
    struct intern_table totals;
    struct intern_table stacks;
    intern_table_init(&totals, sizeof(struct label_total));
    intern_table_init(&stacks, sizeof(struct label_stack));
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        uint32_t *id = &total_of_thread[at.sample.thread];
        if (!*id) {
            struct label_total key = key_of_thread(view, containers, at.sample.thread);
            *id = find_or_add(&totals, &key, TOTAL_KEY_BYTES);
        }
        struct label_total *total = intern_table_entry(&totals, *id);
        struct sample_figures figures = profile_sample_figures(view->profile, at.index, &at.sample);
        add_to_total(total, &at, &figures,
                     !grouping_needs_threads(view->filters->by) &&
                         thinning_is_exact_at(&view->summary.thinning, at.sample.time_ns));
        if (only_labels && only_labels[total->group] == SEVERAL_LABELS)
            add_to_stack(&stacks, total->label, &at, &figures);
    }

    struct view_labels *labels = g_new(struct view_labels, 1);
    labels->totals = take_entries(&totals, sizeof(struct label_total));
    labels->stacks = take_entries(&stacks, sizeof(struct label_stack));
    return labels;
}

GArray *view_labels_stacks(const struct view_labels *labels, const struct view *view,
                           const struct label_total *total)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct label_stack));
    for (guint i = 0; i < labels->stacks->len; i++) {
        const struct label_stack *part = &g_array_index(labels->stacks, struct label_stack, i);
        if (part->label == total->label && view_stack(view, part->stack)->group == total->group)
            g_array_append_vals(parts, part, 1);
    }
    if (parts->len)
        return parts;
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        struct label_stack whole = {total->label, id, stack->weight_ns, stack->squared_weights};
        if (stack->group == total->group)
            g_array_append_val(parts, whole);
    }
    return parts;
}

void view_labels_free(struct view_labels *labels)
{
    if (!labels)
        return;
    g_array_unref(labels->totals);
    g_array_unref(labels->stacks);
    g_free(labels);
}
