#include "client/analysis/root-details.h"

#include "client/model/view-labels.h"
#include "client/model/view-paths.h"
#include "common/compare.h"

struct root_details {
    GHashTable *by_function; /* struct root_detail */
};

static void root_detail_free(void *pointer)
{
    struct root_detail *root = pointer;
    g_array_unref(root->labels);
    g_free(root);
}

/* `of_group` caches the result by dictionary string id. */
static struct root_detail *ensure_root(struct root_details *details, const struct view *view,
                                       struct root_detail **of_group, uint32_t group)
{
    if (of_group[group])
        return of_group[group];
    void *function = GUINT_TO_POINTER(view_group_function(view, group));
    struct root_detail *root = g_hash_table_lookup(details->by_function, function);
    if (!root) {
        root = g_new0(struct root_detail, 1);
        root->labels = g_array_new(FALSE, FALSE, sizeof(struct label_time));
        g_hash_table_insert(details->by_function, function, root);
    }
    return of_group[group] = root;
}

static bool ends_in_kernel(const struct dictionary *dictionary, uint32_t stack)
{
    uint32_t location = dictionary_stack(dictionary, stack)->location;
    return dictionary_module(dictionary, dictionary_location(dictionary, location)->module)->kind ==
           MODULE_KERNEL;
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct label_time *)left)->label,
                  ((const struct label_time *)right)->label);
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(((const struct label_time *)right)->total_ns,
                 ((const struct label_time *)left)->total_ns)
               ?: compare_labels(left, right);
}

/* Turns a root's entries for each container into one for each label. */
static void merge_labels(void *, void *root, void *)
{
    GArray *array = ((struct root_detail *)root)->labels;
    g_array_sort(array, compare_labels);
    struct label_time *labels = (struct label_time *)array->data;
    guint kept = 0;
    for (guint i = 0; i < array->len; i++) {
        if (kept && compare_labels(&labels[kept - 1], &labels[i]) == 0) {
            labels[kept - 1].total_ns += labels[i].total_ns;
            labels[kept - 1].samples += labels[i].samples;
        } else {
            labels[kept++] = labels[i];
        }
    }
    g_array_sort(g_array_set_size(array, kept), compare_times);
}

struct root_details *root_details_new(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct root_details *details = g_new(struct root_details, 1);
    details->by_function = g_hash_table_new_full(NULL, NULL, NULL, root_detail_free);
    g_autofree struct root_detail **of_group =
        g_new0(struct root_detail *, (size_t)dictionary_count(dictionary, ENTRY_STRING) + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        if (!(stack->flags & SAMPLE_OFF_CPU) && ends_in_kernel(dictionary, stack->stack))
            ensure_root(details, view, of_group, stack->group)->kernel_ns += stack->weight_ns;
    }
    scoped(view_labels) labels = view_labels_new(view, LABELS_ONLY);
    for (guint i = 0; i < labels->totals->len; i++) {
        const struct label_total *total = &g_array_index(labels->totals, struct label_total, i);
        struct label_time label = {total->label ? dictionary_string(dictionary, total->label)
                                                : "[unknown]",
                                   total->cpu_ns + total->off_cpu_ns, total->samples};
        g_array_append_val(ensure_root(details, view, of_group, total->group)->labels, label);
    }
    g_hash_table_foreach(details->by_function, merge_labels, NULL);
    return details;
}

void root_details_free(struct root_details *details)
{
    if (!details)
        return;
    g_hash_table_unref(details->by_function);
    g_free(details);
}

const struct root_detail *root_details_find(const struct root_details *details, uint32_t function)
{
    return g_hash_table_lookup(details->by_function, GUINT_TO_POINTER(function));
}
