#include "client/analysis/consumers.h"

#include "client/model/view-labels.h"
#include "common/compare.h"

bool consumers_are_labels(enum grouping by)
{
    return by == GROUP_BY_PROCESS || by == GROUP_BY_LABEL || by == GROUP_BY_NONE;
}

static int compare_totals(const void *left, const void *right)
{
    return ORDER(((const struct label_total *)right)->cpu_ns,
                 ((const struct label_total *)left)->cpu_ns);
}

static int compare_consumers(const void *left_consumer, const void *right_consumer)
{
    const struct consumer *left = left_consumer;
    const struct consumer *right = right_consumer;
    return ORDER(right->cpu_ns + right->off_cpu_ns, left->cpu_ns + left->off_cpu_ns)
               ?: ORDER(right->cpu_ns, left->cpu_ns) ?: strcmp(left->name, right->name);
}

static void merge(struct consumer *sum, const struct consumer *part)
{
    sum->has_other_labels |= strcmp(sum->label, part->label) != 0;
    if (g_strcmp0(sum->container, part->container) != 0)
        sum->container = NULL;
    sum->cpu_ns += part->cpu_ns;
    sum->off_cpu_ns += part->off_cpu_ns;
}

GArray *consumers_rank(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    bool are_labels = consumers_are_labels(view->filters->by);
    scoped(view_labels) labels = view_labels_new(view, LABELS_ONLY);
    g_array_sort(labels->totals, compare_totals);
    GArray *consumers = g_array_new(FALSE, FALSE, sizeof(struct consumer));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* by key: 1 + the index */
    for (guint i = 0; i < labels->totals->len; i++) {
        const struct label_total *total = &g_array_index(labels->totals, struct label_total, i);
        struct consumer part = {
            .name = dictionary_string(dictionary, are_labels ? total->label : total->group),
            .label = dictionary_string(dictionary, total->label),
            .container = dictionary_string(dictionary, total->container),
            .cpu_ns = total->cpu_ns,
            .off_cpu_ns = total->off_cpu_ns,
        };
        void *key = GSIZE_TO_POINTER(are_labels ? (gsize)total->container << 32 | total->label
                                                : total->group);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
        if (place)
            merge(&g_array_index(consumers, struct consumer, place - 1), &part);
        else
            g_hash_table_insert(places, key,
                                GUINT_TO_POINTER(g_array_append_val(consumers, part)->len));
    }
    g_array_sort(consumers, compare_consumers);
    return consumers;
}
