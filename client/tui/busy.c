#include "client/tui/busy.h"

#define ROOT_LABELS_MAX 3

static bool names_a_process(enum grouping by)
{
    return consumers_are_labels(by) || by == GROUP_BY_PID;
}

const GArray *busy_consumers(struct explorer *explorer)
{
    return explorer->consumers = explorer->consumers ?: consumers_rank(explorer->view);
}

const char *busy_title(const struct explorer *explorer)
{
    enum grouping by = explorer->filters->by;
    return consumers_are_labels(by) ? "process" : grouping_name(by);
}

const char *busy_right_title(const struct explorer *explorer)
{
    return names_a_process(explorer->filters->by) ? "container" : "process";
}

struct row busy_row(const struct explorer *explorer, const struct consumer *consumer)
{
    enum grouping by = explorer->filters->by;
    bool is_picked = choices_has_pick(&explorer->choices, by, consumer);
    const char *container = consumers_are_labels(by) ? consumer->container : "";
    struct row row = {
        .key = explorer_key(0, &(struct function){.name = consumer->name, .module = container}),
        .text = g_strdup(*consumer->name ? consumer->name : "[unknown]"),
        .ink = is_picked ? INK_ACCENT : INK_STRONG,
        .consumer = *consumer,
        .total_ns = consumer->cpu_ns + consumer->off_cpu_ns,
        .off_cpu_ns = consumer->off_cpu_ns,
    };
    if (!names_a_process(by))
        row.right_text = g_strconcat(consumer->label, consumer->has_other_labels ? " +" : "", NULL);
    else if (consumer->container && *consumer->container)
        row.right_text = g_strdup(consumer->container);
    return row;
}

int busy_rows_make(struct explorer *explorer)
{
    enum grouping by = explorer->filters->by;
    scoped(filters) filters = choices_apply(&explorer->choices, explorer->data.given, true, NULL);
    if (!filters)
        return 0;
    choices_lift_pick(&explorer->choices, filters);
    scoped(view) view = view_new(explorer->data.samples, filters, explorer->view->range, NULL);
    if (!view)
        return 0;
    explorer->whole_ns = view_path(view, 0)->total_ns;
    g_autoptr(GArray) consumers = consumers_rank(view);
    int picked = 0;
    for (guint i = 0; i < consumers->len; i++) {
        const struct consumer *consumer = &g_array_index(consumers, struct consumer, i);
        struct row row = busy_row(explorer, consumer);
        g_array_append_val(explorer->rows, row);
        picked = choices_has_pick(&explorer->choices, by, consumer) ? (int)i : picked;
    }
    return picked;
}

char *busy_root_text(struct explorer *explorer, uint32_t function)
{
    const char *name = view_function(explorer->view, function)->name;
    if (explorer->filters->by != GROUP_BY_PROCESS)
        return g_strdup(name);
    explorer->roots = explorer->roots ?: root_details_new(explorer->view);
    const struct root_detail *root = root_details_find(explorer->roots, function);
    if (!root)
        return g_strdup(name);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(root->labels->len, ROOT_LABELS_MAX); i++) {
        const char *label = g_array_index(root->labels, struct label_time, i).label;
        const char *rest = g_str_has_prefix(label, name) ? label + strlen(name) : "";
        size_t gap = strspn(rest, ": ");
        g_string_append_printf(text, "%s%s", i ? ", " : "", i && gap ? rest + gap : label);
    }
    if (root->labels->len > ROOT_LABELS_MAX)
        g_string_append_printf(text, " and %u more", root->labels->len - ROOT_LABELS_MAX);
    return g_string_free(text, FALSE);
}
