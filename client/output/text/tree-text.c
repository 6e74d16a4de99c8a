/*
 * The tree indents only at a fork, which is a node with several children. A run, which is a chain
 * of nodes with one child each, stays in one column, so that a deep stack takes no extra width.
 * Calls in a run that have the same time and module share a line.
 */
#include "client/output/text/tree-text.h"

#include <string.h>

#include "client/output/text/root-text.h"
#include "client/output/text/shorten.h"
#include "client/output/text/table.h"
#include "client/present/format.h"

#define GUIDE_WIDTH 2
/* A run of more lines than this shows only its two ends, unless --min is given. */
#define RUN_LINES_MAX 40
#define RUN_END_LINES 12
/* Without --min, the tree has at most this many lines, which with its header is about two screens.
 */
#define FITTED_LINES 72
/* A reader who asks who was busy needs these roots, even if their calls do not fit. */
#define FITTED_ROOTS 12

struct glyphs {
    const char *branch;
    const char *last_branch;
    const char *trunk;
    const char *arrow;
    const char *times;
};

/* A node with several children, or a process. */
struct fork {
    struct tree_row row;
    bool shows_rest; /* its pruned children have enough time to get a line */
    bool open;       /* another child follows the child that is being drawn */
};

/* The calls of a run that are printed on one line. */
struct line {
    GString *names;
    const struct function *function; /* NULL if the line counts calls in several modules */
    enum colour colour;
    uint32_t frames;
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;
};

struct drawing {
    const struct terminal *terminal;
    const struct view *view;
    const struct root_details *roots;
    struct table *table;
    struct glyphs glyphs;
    struct tree_limits limits;
    bool inverted;
    bool cuts_runs;
    bool is_compact; /* the whole tree would not fit, so the kernel's runs are cut short */
    GArray *forks;   /* struct fork, from the process down */
    GArray *run;     /* struct tree_row, each the only child of the one before */
    int64_t pruned_ns;
};

static struct glyphs choose_glyphs(const struct terminal *terminal, bool inverted)
{
    if (terminal->unicode)
        return (struct glyphs){"├ ", "└ ", "│ ", inverted ? "← " : "→ ", "×"};
    return (struct glyphs){"+ ", "` ", "| ", inverted ? "< " : "> ", "x"};
}

/* Returns the tree lines to the left of a name. They take at most half of the column; beyond that,
 * the outer levels are replaced by a count. */
static char *draw_guides(const struct drawing *drawing, bool begins_branch)
{
    const struct glyphs *glyphs = &drawing->glyphs;
    guint count = drawing->forks->len;
    guint fitting = table_name_width(drawing->table) / 2 / GUIDE_WIDTH;
    GString *guides = g_string_new(NULL);
    guint first = 0;
    if (count > fitting) {
        guint step = (fitting - 2) / 2;
        first = (count - fitting + 2 + step - 1) / step * step;
        g_string_printf(guides, "+%-2u ", first);
    }
    for (guint i = first; i < count; i++) {
        bool open = g_array_index(drawing->forks, struct fork, i).open;
        if (begins_branch && i == count - 1)
            g_string_append(guides, open ? glyphs->branch : glyphs->last_branch);
        else
            g_string_append(guides, open ? glyphs->trunk : "  ");
    }
    if (!begins_branch)
        g_string_append(guides, glyphs->arrow);
    return g_string_free(guides, FALSE);
}

static int name_room(const struct drawing *drawing, bool begins_branch)
{
    g_autofree char *guides = draw_guides(drawing, begins_branch);
    return table_name_width(drawing->table) - terminal_width(guides);
}

static const struct tree_row *run_row(const struct drawing *drawing, guint index)
{
    return &g_array_index(drawing->run, struct tree_row, index);
}

/* Returns the call at `index`, merged with any direct recursion below it: "parse ×200". */
static struct line take_call(const struct drawing *drawing, guint index, int room)
{
    const struct tree_row *row = run_row(drawing, index);
    struct line call = {
        .function = view_function(drawing->view, row->function),
        .colour = row->colour,
        .total_ns = row->total_ns,
        .off_cpu_ns = row->off_cpu_ns,
    };
    for (; index < drawing->run->len && run_row(drawing, index)->function == row->function &&
           run_row(drawing, index)->colour == row->colour;
         index++) {
        call.frames++;
        call.self_ns += run_row(drawing, index)->self_ns;
    }
    g_autofree char *repeats = call.frames > 1 ? g_strdup_printf(" %s%s", drawing->glyphs.times,
                                                                 format_count(call.frames).text)
                                               : g_strdup("");
    g_autofree char *name =
        shorten_label(drawing->terminal, call.function, room - terminal_width(repeats));
    call.names = g_string_append(g_string_new(name), repeats);
    return call;
}

static double min_ns(const struct drawing *drawing)
{
    return (double)view_path(drawing->view, 0)->total_ns * drawing->limits.min_percent / 100;
}

/* Appends `call` to `line` if it fits, and both have the same total time, module, kind and colour.
 * Only the last call on a line may have self time. */
static bool join_call(const struct drawing *drawing, struct line *line, const struct line *call,
                      int room)
{
    int width = terminal_width(line->names->str) + terminal_width(call->names->str) +
                terminal_width(drawing->glyphs.arrow) + 1;
    if (line->total_ns != call->total_ns || line->self_ns || width > room ||
        line->colour != call->colour || line->function->kind != call->function->kind ||
        strcmp(function_shown_module(line->function), function_shown_module(call->function)) != 0)
        return false;
    g_string_append_printf(line->names, " %s%s", drawing->glyphs.arrow, call->names->str);
    line->frames += call->frames;
    line->self_ns = call->self_ns;
    return true;
}

static void line_clear(void *element)
{
    struct line *line = element;
    g_string_free(line->names, TRUE);
}

static GArray *fold_run(const struct drawing *drawing)
{
    const int rooms[] = {name_room(drawing, true), name_room(drawing, false)};
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    g_array_set_clear_func(lines, line_clear);
    for (guint index = 0; index < drawing->run->len;) {
        struct line call = take_call(drawing, index, rooms[lines->len > 0]);
        index += call.frames;
        if (lines->len && join_call(drawing, &g_array_index(lines, struct line, lines->len - 1),
                                    &call, rooms[lines->len > 1]))
            line_clear(&call);
        else
            g_array_append_val(lines, call);
    }
    return lines;
}

/* Replaces `count` lines by one that counts their calls. */
static void cut_lines(const struct drawing *drawing, GArray *lines, guint first, guint count)
{
    struct line *cut = &g_array_index(lines, struct line, first);
    for (guint i = 1; i < count; i++) {
        cut->frames += cut[i].frames;
        cut->self_ns += cut[i].self_ns;
        if (cut->function &&
            (!cut[i].function || strcmp(cut[i].function->module, cut->function->module) != 0))
            cut->function = NULL;
    }
    g_string_printf(cut->names, "%s %s calls", shorten_ellipsis(drawing->terminal),
                    format_count(cut->frames).text);
    g_array_remove_range(lines, first + 1, count - 1);
}

/* Keeps the line that is nearest to the running function. The caller in user space already says
 * what the kernel was asked to do. */
static void cut_kernel_lines(const struct drawing *drawing, GArray *lines)
{
    guint first = 0;
    guint count = 0;
    for (guint i = 0; i < lines->len; i++)
        if (g_array_index(lines, struct line, i).function->kind == FUNCTION_KERNEL && !count++)
            first = i;
    if (count > 2)
        cut_lines(drawing, lines, first + drawing->inverted, count - 1);
}

static void draw_run(struct drawing *drawing)
{
    g_autoptr(GArray) lines = fold_run(drawing);
    if (drawing->is_compact)
        cut_kernel_lines(drawing, lines);
    if (drawing->cuts_runs && lines->len > RUN_LINES_MAX)
        cut_lines(drawing, lines, RUN_END_LINES, lines->len - 2 * RUN_END_LINES);
    for (guint i = 0; i < lines->len; i++) {
        const struct line *line = &g_array_index(lines, struct line, i);
        g_autofree char *guides = draw_guides(drawing, i == 0);
        /* Print a time only where it changes, so that the reader sees where time branches off. */
        bool repeats =
            i > 0 && line->total_ns == line[-1].total_ns && (drawing->inverted || !line->self_ns);
        struct table_row row = {
            .self_ns = line->self_ns,
            .total_ns = repeats ? 0 : line->total_ns,
            .off_cpu_ns = repeats ? 0 : line->off_cpu_ns,
            .guides = guides,
            .name = line->names->str,
            .module = line->function ? function_shown_module(line->function) : NULL,
            .style = line->function ? table_style(line->function) : STYLE_FAINT,
            .colour = line->colour,
        };
        table_add(drawing->table, &row);
    }
    g_array_set_size(drawing->run, 0);
}

static void draw_rest(struct drawing *drawing, const struct tree_row *parent)
{
    g_autofree char *guides = draw_guides(drawing, true);
    g_autofree char *name = g_strdup_printf("%s %s more", shorten_ellipsis(drawing->terminal),
                                            format_count(parent->pruned_children).text);
    struct table_row row = {
        .total_ns = parent->pruned_ns,
        .off_cpu_ns = parent->pruned_off_cpu_ns,
        .guides = guides,
        .name = name,
        .style = STYLE_FAINT,
    };
    table_add(drawing->table, &row);
}

static struct fork *innermost_fork(const struct drawing *drawing)
{
    return &g_array_index(drawing->forks, struct fork, drawing->forks->len - 1);
}

static void close_forks(struct drawing *drawing, uint32_t depth)
{
    while (drawing->forks->len && innermost_fork(drawing)->row.depth >= depth) {
        struct fork *fork = innermost_fork(drawing);
        fork->open = false;
        if (fork->shows_rest)
            draw_rest(drawing, &fork->row);
        g_array_set_size(drawing->forks, drawing->forks->len - 1);
    }
}

static bool is_rest_worth_a_line(const struct drawing *drawing, const struct tree_row *row)
{
    /* As a row's only child, the line says little. */
    if (row->function && !row->children && (drawing->is_compact || drawing->limits.depth == 1))
        return false;
    return row->pruned_children && (double)row->pruned_ns >= min_ns(drawing);
}

static void add_row(struct drawing *drawing, const struct tree_row *row)
{
    if (!drawing->run->len) {
        close_forks(drawing, row->depth);
        if (drawing->forks->len)
            innermost_fork(drawing)->open = !row->last || innermost_fork(drawing)->shows_rest;
    }
    if (drawing->limits.depth != 1)
        drawing->pruned_ns += row->pruned_ns;

    struct fork fork = {.row = *row, .shows_rest = is_rest_worth_a_line(drawing, row)};
    const struct root_detail *root = root_details_find(drawing->roots, row->function);
    if (root) {
        const char *trunk = row->children || fork.shows_rest ? drawing->glyphs.trunk : "  ";
        root_text_add(drawing->terminal, drawing->table, drawing->view, row, root, trunk);
    } else {
        g_array_append_val(drawing->run, *row);
        if (row->children == 1 && !fork.shows_rest)
            return;
        draw_run(drawing);
    }
    g_array_append_val(drawing->forks, fork);
}

static struct table *choose_table(const struct drawing *drawing)
{
    enum grouping by = drawing->view->filters->by;
    if (drawing->limits.depth == 1 && by != GROUP_BY_NONE)
        return table_new(drawing->terminal, drawing->view, TABLE_TOTAL_THEN_KERNEL,
                         grouping_name(by));
    if (drawing->inverted)
        return table_new(drawing->terminal, drawing->view, TABLE_TOTAL_ONLY,
                         "function, then callers");
    return table_new(drawing->terminal, drawing->view, TABLE_TOTAL_THEN_SELF, "function");
}

static void begin_drawing(struct drawing *drawing)
{
    table_free(drawing->table);
    drawing->table = choose_table(drawing);
    drawing->pruned_ns = 0;
}

static void end_drawing(struct drawing *drawing, const struct tree_row *top)
{
    close_forks(drawing, 0);
    drawing->pruned_ns += top->pruned_ns;
    if (is_rest_worth_a_line(drawing, top))
        draw_rest(drawing, top);
}

static void draw_all(struct drawing *drawing, struct tree_walk *walk)
{
    begin_drawing(drawing);
    for (struct tree_row row; tree_walk_next(walk, &row);)
        add_row(drawing, &row);
    end_drawing(drawing, tree_walk_top(walk));
}

/* Makes the tree compact, and then raises the limit on a branch's share, until it fits. */
static void draw_fitted(struct drawing *drawing, struct tree_walk *walk)
{
    static const double percents[] = {0.5, 0.5, 0.7, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20, 30};
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct tree_row));
    for (struct tree_row row; tree_walk_next(walk, &row);)
        g_array_append_val(rows, row);
    struct tree_row top = *tree_walk_top(walk);
    for (size_t step = 0; step < G_N_ELEMENTS(percents); step++) {
        drawing->limits.min_percent = percents[step];
        drawing->is_compact = step > 0;
        tree_rows_prune(rows, &top, min_ns(drawing), FITTED_ROOTS);
        begin_drawing(drawing);
        for (guint i = 0; i < rows->len; i++)
            add_row(drawing, &g_array_index(rows, struct tree_row, i));
        end_drawing(drawing, &top);
        if (table_row_count(drawing->table) <= FITTED_LINES)
            return;
    }
}

static void print_footer(const struct drawing *drawing)
{
    if (!drawing->pruned_ns)
        return;
    const struct tree_limits *limits = &drawing->limits;
    const struct view *view = drawing->view;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Not broken down: %s ms (%s) in branches",
                    format_milliseconds(drawing->pruned_ns).text,
                    format_percent(drawing->pruned_ns, view_path(view, 0)->total_ns).text);
    if (limits->min_percent > 0)
        g_string_append_printf(text, " under %g%%", limits->min_percent);
    if (limits->min_samples)
        g_string_append_printf(text, " or %u samples", limits->min_samples);
    if (limits->depth > 1)
        g_string_append_printf(text, "%s beyond --depth %d.", limits->min_percent > 0 ? " or" : "",
                               limits->depth);
    else
        g_string_append(text, ". --min 0 shows all.");
    fputc('\n', drawing->terminal->file);
    terminal_print_wrapped(drawing->terminal, STYLE_FAINT, 0, text->str);
}

void tree_text_print(const struct terminal *terminal, const struct view *view, bool inverted,
                     struct tree_limits limits)
{
    bool is_fitted = limits.min_percent < 0;
    if (is_fitted)
        limits = (struct tree_limits){limits.depth, TABLE_MIN_PERCENT, TREE_MIN_SAMPLES};
    g_autoptr(GArray) forks = g_array_new(FALSE, FALSE, sizeof(struct fork));
    g_autoptr(GArray) run = g_array_new(FALSE, FALSE, sizeof(struct tree_row));
    scoped(root_details) roots = root_details_new(view);
    struct drawing drawing = {
        .terminal = terminal,
        .view = view,
        .roots = roots,
        .glyphs = choose_glyphs(terminal, inverted),
        .limits = limits,
        .inverted = inverted,
        .cuts_runs = is_fitted,
        .forks = forks,
        .run = run,
    };
    scoped(tree) tree = tree_new(view, inverted);
    scoped(tree_walk) walk = tree_walk_new(tree, limits);
    (is_fitted ? draw_fitted : draw_all)(&drawing, walk);
    table_print(drawing.table);
    print_footer(&drawing);
    table_free(drawing.table);
}
