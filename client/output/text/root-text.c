#include "client/output/text/root-text.h"

#include "client/output/text/shorten.h"
#include "client/present/format.h"

#define LABELS_MAX 4
/* A label with enough samples gets a row if it has this share of its root, or is the busiest. */
#define LABEL_MIN_PERCENT 5
/* The labels of a smaller root would crowd out the calls of the larger ones. */
#define ROOT_MIN_PERCENT 2

static const struct label_time *label_at(const struct root_detail *root, guint index)
{
    return &g_array_index(root->labels, struct label_time, index);
}

static guint count_shown(const struct root_detail *root, int64_t root_ns)
{
    guint count = 0;
    while (count < MIN(root->labels->len, LABELS_MAX) &&
           label_at(root, count)->samples >= TREE_MIN_SAMPLES &&
           (!count ||
            (double)label_at(root, count)->total_ns * 100 >= (double)root_ns * LABEL_MIN_PERCENT))
        count++;
    return count;
}

/* The share is in the name's column, because the columns of times add up along the tree. */
static void add_labels(const struct terminal *terminal, struct table *table,
                       const struct root_detail *root, int64_t root_ns, const char *guides)
{
    guint shown = count_shown(root, root_ns);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *before = g_strdup_printf(
            "%s%6s ", guides, format_percent(label_at(root, i)->total_ns, root_ns).text);
        g_autofree char *others =
            i + 1 == shown && shown < root->labels->len
                ? g_strdup_printf(" and %s more", format_count(root->labels->len - shown).text)
                : g_strdup("");
        int room = table_name_width(table) - terminal_width(before) - terminal_width(others);
        g_autofree char *label = shorten_text(terminal, label_at(root, i)->label, MAX(room, 1));
        table_add(table, &(struct table_row){.guides = before, .name = label, .detail = others});
    }
}

void root_text_add(const struct terminal *terminal, struct table *table, const struct view *view,
                   const struct tree_row *row, const struct root_detail *root, const char *guides)
{
    const char *name = view_function(view, row->function)->name;
    const char *label = label_at(root, 0)->label;
    bool has_one_label = root->labels->len == 1;
    if (has_one_label && view->filters->by == GROUP_BY_PROCESS && g_str_has_prefix(label, name))
        name = label;
    g_autofree char *shown = shorten_text(terminal, name, table_name_width(table));
    struct table_row line = {
        .self_ns = row->self_ns,
        .total_ns = row->total_ns,
        .off_cpu_ns = row->off_cpu_ns,
        .kernel_ns = root->kernel_ns,
        .guides = "",
        .name = shown,
        .style = STYLE_STRONG,
        .colour = row->colour,
    };
    table_add(table, &line);

    bool is_large =
        (double)row->total_ns * 100 >= (double)view_path(view, 0)->total_ns * ROOT_MIN_PERCENT;
    bool name_says_all = g_str_has_prefix(name, label) && count_shown(root, row->total_ns) <= 1;
    if (is_large && !name_says_all)
        add_labels(terminal, table, root, row->total_ns, guides);
}
