#include "client/output/text/processes-text.h"

#include "client/output/text/shorten.h"

/* With more libraries than this, only those loaded well after their program started are listed, so
 * that the tree stays readable. */
#define LIBRARY_ROWS_MAX 40
#define GUIDES_MAX 16
#define NAME_MIN_WIDTH 16
/* A pod's name and a short id fit, since --container must take what is shown. */
#define CONTAINER_WIDTH 80

enum column {
    COLUMN_PID,
    COLUMN_CPU,
    COLUMN_WAIT,
    COLUMN_START,
    COLUMN_END,
    COLUMN_COUNT
};

struct row {
    char *cells[COLUMN_COUNT];
    char *guides;
    char *name;   /* not escaped */
    char *remark; /* already escaped */
    enum style style;
};

struct listing {
    const struct terminal *terminal;
    const struct time_axis *axis;
    GArray *rows;
    bool all_libraries;
    bool has_waits;
    bool is_small;
    uint64_t omitted;
};

static void row_clear(void *pointer)
{
    struct row *row = pointer;
    for (int i = 0; i < COLUMN_COUNT; i++)
        g_free(row->cells[i]);
    g_free(row->guides);
    g_free(row->name);
    g_free(row->remark);
}

static char *timestamp_cell(const struct listing *listing, int64_t time_ns)
{
    return time_ns ? g_strdup(time_axis_label(listing->axis, time_ns).text) : NULL;
}

static char *time_cell(int64_t time_ns)
{
    return time_ns ? g_strdup(format_milliseconds(time_ns).text) : NULL;
}

/* Returns the tree lines to the left of the process's name or, with `below`, of the rows under that
 * name. */
static char *draw_guides(const struct listing *listing, const struct process *process, bool below)
{
    bool unicode = listing->terminal->unicode;
    const char *line = unicode ? "│ " : "| ";
    GString *guides = g_string_new(!below ? "" : process->first_child ? line : "  ");
    const struct process *at = process;
    for (int level = 0; at->parent && level < GUIDES_MAX; at = at->parent, level++) {
        if (below || at != process)
            g_string_prepend(guides, at->next_sibling ? line : "  ");
        else if (at->next_sibling)
            g_string_prepend(guides, unicode ? "├ " : "+ ");
        else
            g_string_prepend(guides, unicode ? "└ " : "` ");
    }
    if (at->parent) {
        g_autofree char *skipped = g_strdup_printf("[+%u] ", at->depth);
        g_string_prepend(guides, skipped);
    }
    return g_string_free(guides, FALSE);
}

static void add_exec(struct listing *listing, const struct process *process,
                     const struct process_exec *exec)
{
    struct row row = {
        .cells[COLUMN_START] = timestamp_cell(listing, exec->time_ns),
        .guides = draw_guides(listing, process, true),
        .name = g_strconcat("exec ", exec->label, NULL),
        .style = STYLE_COOL,
    };
    g_array_append_val(listing->rows, row);
}

static bool has_known_time(const struct process_library *library)
{
    return library->loaded_ns || library->first_sample_ns;
}

static void add_library(struct listing *listing, const struct process *process,
                        const struct process_library *library)
{
    bool is_notable = library->is_late || (listing->is_small && has_known_time(library));
    if (!listing->all_libraries && !(process->is_chosen && !process->is_pool && is_notable)) {
        listing->omitted++;
        return;
    }
    const char *slash = strrchr(library->path, '/');
    struct row row = {
        .cells[COLUMN_START] = timestamp_cell(listing, library->loaded_ns),
        .guides = draw_guides(listing, process, true),
        .name = g_strconcat(library->loaded_ns ? "load " : "has  ",
                            slash ? slash + 1 : library->path, NULL),
        .style = library->is_late ? STYLE_KERNEL : STYLE_PLAIN,
    };
    if (library->first_sample_ns)
        row.remark = g_strconcat(
            "first ran ", time_axis_label(listing->axis, library->first_sample_ns).text, NULL);
    g_array_append_val(listing->rows, row);
}

static char *name_process(const struct listing *listing, const struct process *process)
{
    const char *label = *process->label ? process->label : "[unknown]";
    if (!process->is_pool || !process->count)
        return g_strdup(label);
    return g_strconcat(label, listing->terminal->unicode ? " ×" : " x",
                       format_count(process->count).text, NULL);
}

static void add_process(struct listing *listing, const struct process *process)
{
    struct row row = {
        .cells = {process->is_pool ? g_strdup("pool") : g_strdup_printf("%u", process->pid),
                  time_cell(process->cpu_ns), time_cell(process->off_cpu_ns),
                  timestamp_cell(listing, process->start_ns),
                  timestamp_cell(listing, process->end_ns)},
        .guides = draw_guides(listing, process, false),
        .name = name_process(listing, process),
        .style = process->cpu_ns || process->off_cpu_ns ? STYLE_STRONG : STYLE_PLAIN,
    };
    /* A container is named where it begins in the tree. */
    if (process->container &&
        (!process->parent || process->parent->container != process->container)) {
        g_autofree char *container =
            shorten_text(listing->terminal, process->container, CONTAINER_WIDTH);
        row.remark = g_strconcat("in container ", container, NULL);
    }
    g_array_append_val(listing->rows, row);

    guint next = 0;
    for (guint i = 0; i <= process->execs->len; i++) {
        const struct process_exec *exec =
            i < process->execs->len ? &g_array_index(process->execs, struct process_exec, i) : NULL;
        for (; next < process->libraries->len; next++) {
            const struct process_library *library =
                &g_array_index(process->libraries, struct process_library, next);
            if (exec && library->loaded_ns >= exec->time_ns)
                break;
            add_library(listing, process, library);
        }
        if (exec)
            add_exec(listing, process, exec);
    }
}

static void print_row(const struct listing *listing, const struct row *row, const int *widths)
{
    const struct terminal *terminal = listing->terminal;
    g_autoptr(GString) line = g_string_new(NULL);
    int used = terminal_width(row->guides);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (i == COLUMN_WAIT && !listing->has_waits)
            continue;
        g_autofree char *cell = g_strdup_printf("%*s  ", widths[i], row->cells[i] ?: "");
        bool is_faint = row->style == STYLE_FAINT || !row->cells[COLUMN_PID];
        terminal_append(terminal, line, is_faint ? STYLE_FAINT : STYLE_PLAIN, cell);
        used += widths[i] + 2;
    }
    terminal_append(terminal, line, STYLE_FAINT, row->guides);
    used += row->remark ? terminal_width(row->remark) + 2 : 0;
    int room = terminal->columns ? MAX(terminal->columns - used, NAME_MIN_WIDTH) : G_MAXINT / 2;
    g_autofree char *name = shorten_text(terminal, row->name, room);
    terminal_append(terminal, line, row->style, name);
    if (row->remark) {
        g_string_append(line, "  ");
        terminal_append(terminal, line, STYLE_FAINT, row->remark);
    }
    fprintf(terminal->file, "%s\n", line->str);
}

static void print_rows(const struct listing *listing)
{
    struct row heading = {
        {"PID", "CPU ms", "wait ms", "start", "exit"}, "", "process", NULL, STYLE_FAINT};
    int widths[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++) {
        widths[i] = (int)strlen(heading.cells[i]);
        for (guint j = 0; j < listing->rows->len; j++)
            widths[i] = MAX(
                widths[i], (int)strlen(g_array_index(listing->rows, struct row, j).cells[i] ?: ""));
    }
    print_row(listing, &heading, widths);
    for (guint i = 0; i < listing->rows->len; i++)
        print_row(listing, &g_array_index(listing->rows, struct row, i), widths);
}

void processes_text_print(const struct terminal *terminal, const struct process_tree *process_tree,
                          const struct time_axis *axis, bool all_libraries)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_array_set_clear_func(rows, row_clear);
    struct listing listing = {terminal, axis, rows, .all_libraries = all_libraries};
    size_t dated_count = 0;
    for (guint i = 0; i < process_tree->listed->len; i++) {
        const struct process *process = process_tree->listed->pdata[i];
        listing.has_waits |= process->off_cpu_ns > 0;
        for (guint j = 0; process->is_chosen && !process->is_pool && j < process->libraries->len;
             j++)
            dated_count +=
                has_known_time(&g_array_index(process->libraries, struct process_library, j));
    }
    listing.is_small = dated_count <= LIBRARY_ROWS_MAX;
    for (guint i = 0; i < process_tree->listed->len; i++)
        add_process(&listing, process_tree->listed->pdata[i]);
    print_rows(&listing);
    if (!listing.omitted)
        return;

    g_autofree char *footer =
        g_strdup_printf("Not shown: %s, from start-up or of an ancestor. --libraries shows all.",
                        format_counted(listing.omitted, "library", "libraries").text);
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_FAINT, 0, footer);
}
