#include "client/analysis/filters.h"

struct filters *filters_new(void)
{
    struct filters *filters = g_new0(struct filters, 1);
    filters->selection = selection_new();
    return filters;
}

void filters_free(struct filters *filters)
{
    if (!filters)
        return;
    moment_free(filters->since);
    moment_free(filters->until);
    selection_free(filters->selection);
    g_free(filters);
}

static void describe_ids(GString *text, const char *flag, const GArray *ids)
{
    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(text, " %s %u", flag, g_array_index(ids, uint32_t, i));
}

static void describe_patterns(GString *text, const char *flag, const GPtrArray *patterns)
{
    for (guint i = 0; i < patterns->len; i++)
        g_string_append_printf(text, " %s %s", flag, (const char *)patterns->pdata[i]);
}

char *filters_describe(const struct filters *filters)
{
    GString *text = g_string_new(NULL);
    describe_ids(text, "--pid", filters->selection->pids);
    describe_ids(text, "--tid", filters->selection->tids);
    describe_patterns(text, "--process", filters->selection->processes);
    describe_patterns(text, "--thread", filters->selection->threads);
    describe_patterns(text, "--unit", filters->selection->units);
    if (filters->include_suspended)
        g_string_append(text, " --include-suspended");
    return g_strchug(g_string_free(text, FALSE));
}
