#include "client/output/text/callers-text.h"

#include "client/output/text/shorten.h"
#include "client/output/text/table.h"
#include "client/present/format.h"

#define TITLE_NAME_WIDTH 160
#define PATH_NAME_WIDTH 60
#define GUIDE_WIDTH 2

struct drawing {
    const struct terminal *terminal;
    const struct view *view;
    struct table *table;
    double min_ns;
    bool summed_up; /* some small rows were merged into one */
};

static char *place_of(const struct drawing *drawing, const struct call_site *site, int width)
{
    const char *path = dictionary_string(drawing->view->profile->dictionary, site->file);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *place = site->file && site->line ? g_strdup_printf("%s:%u", base, site->line)
                                                      : g_strdup("unknown line");
    return shorten_text(drawing->terminal, place, width);
}

static const char *guide(const struct drawing *drawing, bool last)
{
    if (drawing->terminal->unicode)
        return last ? "└ " : "├ ";
    return last ? "` " : "+ ";
}

static void add_rest(struct drawing *drawing, struct table_row row, guint count)
{
    g_autofree char *name = g_strdup_printf("%s %s more", shorten_ellipsis(drawing->terminal),
                                            format_count(count).text);
    row.name = name;
    row.style = STYLE_FAINT;
    table_add(drawing->table, &row);
    drawing->summed_up = true;
}

static void add_sites(struct drawing *drawing, const struct neighbour *neighbour)
{
    const GArray *sites = neighbour->sites;
    struct table_row rest = {.total_ns = neighbour->total_ns,
                             .off_cpu_ns = neighbour->off_cpu_ns,
                             .guides = guide(drawing, true)};
    for (guint i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        if ((double)site->total_ns < drawing->min_ns && i + 1 < sites->len) {
            add_rest(drawing, rest, sites->len - i);
            return;
        }
        g_autofree char *place =
            place_of(drawing, site, table_name_width(drawing->table) - GUIDE_WIDTH);
        table_add(drawing->table, &(struct table_row){.total_ns = site->total_ns,
                                                      .off_cpu_ns = site->off_cpu_ns,
                                                      .guides = guide(drawing, i + 1 == sites->len),
                                                      .name = place,
                                                      .style = STYLE_FAINT});
        rest.total_ns -= site->total_ns;
        rest.off_cpu_ns -= site->off_cpu_ns;
    }
}

/* A single call site is shown beside the name of the caller or callee. Several call sites get a row
 * each, below the name. */
static void add_neighbour(struct drawing *drawing, const struct neighbour *neighbour)
{
    const struct function *function = view_function(drawing->view, neighbour->function);
    const struct call_site *first = &g_array_index(neighbour->sites, struct call_site, 0);
    int room = table_name_width(drawing->table);
    g_autofree char *place = place_of(drawing, first, room / 2 - GUIDE_WIDTH);
    g_autofree char *detail =
        neighbour->sites->len == 1 && first->line ? g_strconcat(" at ", place, NULL) : g_strdup("");
    g_autofree char *name =
        shorten_label(drawing->terminal, function, room - terminal_width(detail));
    table_add(drawing->table, &(struct table_row){.total_ns = neighbour->total_ns,
                                                  .off_cpu_ns = neighbour->off_cpu_ns,
                                                  .guides = "",
                                                  .name = name,
                                                  .detail = detail,
                                                  .module = function_shown_module(function),
                                                  .style = table_style(function),
                                                  .colour = neighbour->colour});
    if (neighbour->sites->len > 1)
        add_sites(drawing, neighbour);
}

static void add_neighbours(struct drawing *drawing, const GArray *neighbours)
{
    struct table_row rest = {.guides = ""};
    guint others = 0;
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        if ((double)neighbour->total_ns >= drawing->min_ns ||
            (!others && i + 1 == neighbours->len)) {
            add_neighbour(drawing, neighbour);
            continue;
        }
        others++;
        rest.total_ns += neighbour->total_ns;
        rest.off_cpu_ns += neighbour->off_cpu_ns;
    }
    if (others)
        add_rest(drawing, rest, others);
}

static void print_title(const struct drawing *drawing, const struct callers *callers)
{
    const struct terminal *terminal = drawing->terminal;
    const struct function_time *time = &callers->time;
    const struct function *function = view_function(drawing->view, time->function);
    g_autofree char *name = shorten_label(terminal, function, TITLE_NAME_WIDTH);
    g_autofree char *module =
        shorten_text(terminal, function_shown_module(function), PATH_NAME_WIDTH);
    g_autofree char *title =
        g_strdup_printf("%s in %s: %s ms, %s of the time shown", name, module,
                        format_milliseconds(time->total_ns).text,
                        format_percent(time->total_ns, view_path(drawing->view, 0)->total_ns).text);
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, title);
    if (callers->recursive_ns) {
        g_autofree char *note =
            g_strdup_printf("It recurses in %s of that time. Callers are shown for its outermost "
                            "call, and callees for its innermost.",
                            format_percent(callers->recursive_ns, time->total_ns).text);
        terminal_print_wrapped(terminal, STYLE_PLAIN, 0, note);
    }
    fputc('\n', terminal->file);
}

static void print_heaviest_path(const struct drawing *drawing, const struct callers *callers)
{
    const struct terminal *terminal = drawing->terminal;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Heaviest path: %s ms (%s)",
                    format_milliseconds(callers->heaviest_ns).text,
                    format_percent(callers->heaviest_ns, callers->time.total_ns).text);
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, text->str);

    const uint32_t *functions = (const uint32_t *)callers->heaviest_path->data;
    guint count = callers->heaviest_path->len;
    g_string_assign(text, "  ");
    for (guint i = 0, calls; i < count; i += calls) {
        for (calls = 1; i + calls < count && functions[i + calls] == functions[i];)
            calls++;
        g_autofree char *name =
            shorten_label(terminal, view_function(drawing->view, functions[i]), PATH_NAME_WIDTH);
        if (i)
            g_string_append(text, terminal->unicode ? " → " : " > ");
        g_string_append(text, name);
        if (calls > 1)
            g_string_append_printf(text, " %s%u", terminal->unicode ? "×" : "x", calls);
    }
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, text->str);
}

void callers_text_print(const struct terminal *terminal, const struct view *view,
                        const struct callers *callers, double min_percent)
{
    const struct function_time *time = &callers->time;
    scoped(table) table = table_new(terminal, view, TABLE_TOTAL_ONLY, "called by");
    struct drawing drawing = {
        .terminal = terminal,
        .view = view,
        .table = table,
        .min_ns =
            (double)time->total_ns * (min_percent < 0 ? TABLE_MIN_PERCENT : min_percent) / 100,
    };
    table_set_whole(table, time->total_ns);
    add_neighbours(&drawing, callers->callers);
    table_add_heading(table, "spent in");
    if (time->self_ns)
        table_add(table, &(struct table_row){.total_ns = time->self_ns,
                                             .guides = "",
                                             .name = "(its own code)",
                                             .colour = time->colour});
    add_neighbours(&drawing, callers->callees);

    print_title(&drawing, callers);
    table_print(table);
    if (drawing.summed_up)
        terminal_print_wrapped(terminal, STYLE_FAINT, 0, "--min 0 shows every row.");
    print_heaviest_path(&drawing, callers);
}
