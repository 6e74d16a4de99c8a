#include "client/tui/wait-rows.h"

#include "client/present/format.h"
#include "client/tui/rows.h"

/* A narrower screen has a place's count and threads only in the line below the pane. */
#define COUNTS_MIN_COLUMNS 110
#define LONGEST_MIN_COLUMNS 60

static bool shows_counts(const struct explorer *explorer)
{
    return explorer->canvas->width >= COUNTS_MIN_COLUMNS;
}

const char *wait_rows_title(const struct explorer *explorer)
{
    if (explorer->canvas->width < LONGEST_MIN_COLUMNS)
        return "reason   function";
    return shows_counts(explorer) ? "    count threads   longest  reason   function that waited"
                                  : "  longest  reason   function that waited";
}

static char *describe_figures(const struct explorer *explorer, const struct wait_place *place)
{
    if (explorer->canvas->width < LONGEST_MIN_COLUMNS)
        return NULL;
    bool is_cut = place->longest.began_earlier || place->longest.is_ongoing;
    g_autofree char *longest = g_strconcat(
        is_cut ? ">" : "",
        place->longest.thread ? format_duration(place->longest.length_ns).text : "-", NULL);
    int gap = MAX(9 - terminal_width(longest), 0);
    if (!shows_counts(explorer))
        return g_strdup_printf("%*s%s  ", gap, "", longest);
    g_autofree char *count =
        g_strconcat(place->summed_ns ? "~" : "", format_count(place->count).text, NULL);
    return g_strdup_printf("%9s %7s %*s%s  ", count, format_count(place->threads).text, gap, "",
                           longest);
}

static void add_place(struct explorer *explorer, guint index)
{
    const struct wait_place *place =
        &g_array_index(explorer->places->places, struct wait_place, index);
    const char *group = dictionary_string(explorer->view->profile->dictionary, place->group);
    uint64_t key = explorer_key(place->reason << 1 | place->is_idle,
                                &(struct function){.name = group, .module = ""});
    struct row *row = rows_add_function(explorer, place->function, key);
    g_free(row->right_text);
    row->right_text = g_strdup(group);
    row->prefix = describe_figures(explorer, place);
    row->badge = g_strdup(wait_reason_name(place->reason));
    row->badge_ink = place->is_idle ? INK_FAINT : ink_of_reason(place->reason);
    row->detail = g_strdup_printf("%s%s in %s", place->summed_ns ? "about " : "",
                                  format_counted(place->count, "wait", "waits").text,
                                  format_counted(place->threads, "thread", "threads").text);
    row->colour = view_path_colour(explorer->view, view_stack(explorer->view, place->stack)->path);
    row->number = index + 1;
    row->total_ns = row->off_cpu_ns = place->total_ns;
}

static const char *why_empty(const struct explorer *explorer)
{
    if (explorer->data.is_loading)
        return "Reading history...";
    return explorer->view->summary.idle_left_out_ns
               ? "This range has only idle waits: I shows them."
               : "No wait was recorded in this range.";
}

int wait_rows_make(struct explorer *explorer)
{
    explorer->places = explorer->places ?: wait_places_new(explorer->view);
    explorer->whole_ns = explorer->view->summary.off_cpu_ns;
    for (guint i = 0; i < explorer->places->places->len; i++) {
        if (i == explorer->places->first_idle)
            rows_add_heading(explorer, "Idle: only waiting for work");
        add_place(explorer, i);
    }
    if (!explorer->rows->len)
        rows_add_note(explorer, INK_PLAIN, why_empty(explorer));
    return 0;
}

const struct wait_place *wait_rows_current(const struct explorer *explorer)
{
    const struct row *row = explorer->pane == PANE_WAITS ? explorer_current(explorer) : NULL;
    return row ? &g_array_index(explorer->places->places, struct wait_place, row->number - 1)
               : NULL;
}
