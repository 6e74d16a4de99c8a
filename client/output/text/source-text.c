#include "client/output/text/source-text.h"

#include <inttypes.h>
#include <math.h>

#include "client/output/text/shorten.h"
#include "client/present/escape.h"
#include "client/present/format.h"

#define TITLE_NAME_WIDTH 160
#define TAB_WIDTH 4
#define PERCENT_WIDTH 6
#define CODE_WIDTH_MIN 16

struct page {
    const struct terminal *terminal;
    const struct listing *listing;
    int64_t whole_ns;
    int time_width;
    int wait_width; /* includes its margin; 0 if the function never waits */
    int bar_width;
    int number_width;
    int code_width;
};

char *source_text_safe(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "\t", -1);
    GString *line = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        g_autofree char *safe = escape_for_terminal(*part);
        int padding = part[1] ? TAB_WIDTH - terminal_width(safe) % TAB_WIDTH : 0;
        g_string_append_printf(line, "%s%*s", safe, padding, "");
    }
    return g_strchomp(g_string_free(line, FALSE));
}

static double share_of(const struct page *page, int64_t time_ns)
{
    return page->whole_ns ? MIN((double)time_ns / (double)page->whole_ns, 1) : 0;
}

static enum style style_of(const struct page *page, int64_t time_ns)
{
    double share = share_of(page, time_ns);
    return share >= 0.4 ? STYLE_HOT : share >= 0.1 ? STYLE_WARM : STYLE_COOL;
}

static void append_time(const struct page *page, GString *line, int64_t time_ns)
{
    g_autofree char *text = g_strdup_printf(
        "%*s %*s", PERCENT_WIDTH, time_ns ? format_percent(time_ns, page->whole_ns).text : "",
        page->time_width, time_ns ? format_milliseconds(time_ns).text : "");
    enum style style = share_of(page, time_ns) < 0.01 ? STYLE_FAINT : style_of(page, time_ns);
    terminal_append(page->terminal, line, time_ns ? style : STYLE_PLAIN, text);
}

/* The bar is solid for the line's self time, and shaded for the time of what the line calls. */
static void append_bar(const struct page *page, GString *line, struct heat heat)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = page->terminal->unicode;
    long length = lround(share_of(page, heat.total_ns) * page->bar_width * 8);
    long own = lround(share_of(page, heat.self_ns) * page->bar_width);
    bool mostly_own = heat.self_ns > heat.total_ns / 2;
    long cells = unicode && mostly_own ? length / 8 : (length + 4) / 8;
    g_autoptr(GString) bar = g_string_new(NULL);
    for (long i = 0; i < cells; i++)
        g_string_append(bar, i < own ? (unicode ? "█" : "#") : (unicode ? "▒" : "="));
    if (unicode && mostly_own)
        g_string_append(bar, eighths[length % 8]);
    if (!bar->len && heat.total_ns)
        g_string_append(bar, unicode ? eighths[1] : ".");
    terminal_append(page->terminal, line, style_of(page, heat.total_ns), bar->str);
    g_string_append_printf(line, "%*s", page->bar_width - terminal_width(bar->str), "");
}

/* A long line is cut at its end, because its start and indentation are the most informative. */
static void append_code(const struct page *page, GString *line, enum style style, const char *safe)
{
    g_autoptr(GString) code = g_string_new(safe);
    if (terminal_width(safe) > page->code_width) {
        const char *ellipsis = shorten_ellipsis(page->terminal);
        const char *end = safe;
        for (int left = page->code_width - terminal_width(ellipsis);
             (left -= terminal_character_width(g_utf8_get_char(end))) >= 0;)
            end = g_utf8_next_char(end);
        g_string_append(g_string_truncate(code, end - safe), ellipsis);
    }
    terminal_append(page->terminal, line, style, code->str);
}

static void print_row(const struct page *page, struct heat heat, uint32_t number, enum style style,
                      const char *safe)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_time(page, line, heat.self_ns);
    g_string_append(line, "  ");
    append_time(page, line, heat.total_ns);
    g_string_append_c(line, ' ');
    append_bar(page, line, heat);
    g_autofree char *waited = g_strdup_printf(
        "%*s", page->wait_width, heat.off_cpu_ns ? format_milliseconds(heat.off_cpu_ns).text : "");
    if (page->wait_width)
        terminal_append(page->terminal, line, STYLE_WAITING, waited);
    g_autofree char *digits = number ? g_strdup_printf("%u", number) : g_strdup("");
    g_autofree char *margin =
        g_strdup_printf(" %*s %s", page->number_width, digits, page->terminal->unicode ? "│" : "|");
    terminal_append(page->terminal, line, STYLE_FAINT, margin);
    g_string_append(line, *safe ? " " : "");
    append_code(page, line, style, safe);
    fprintf(page->terminal->file, "%s\n", line->str);
}

static void print_gap(const struct page *page)
{
    print_row(page, (struct heat){0}, 0, STYLE_FAINT, page->terminal->unicode ? "⋮" : "...");
}

static void print_headings(const struct page *page, const char *title, const char *note)
{
    g_autoptr(GString) text = g_string_new("\n");
    g_autofree char *safe = escape_for_terminal(title);
    terminal_append(page->terminal, text, STYLE_STRONG, safe);
    terminal_append(page->terminal, text, STYLE_FAINT, note);
    g_string_append_c(text, '\n');
    g_autofree char *headings = g_strdup_printf(
        "%*s %*s  %*s %*s %*s%*s %*s", PERCENT_WIDTH, "self", page->time_width, "ms", PERCENT_WIDTH,
        "total", page->time_width, "ms", page->bar_width, "", page->wait_width,
        page->wait_width ? "wait ms" : "", page->number_width, "line");
    terminal_append(page->terminal, text, STYLE_FAINT, headings);
    fprintf(page->terminal->file, "%s\n", text->str);
}

static void print_file_headings(const struct page *page, const struct listing_file *file)
{
    const struct source_lines *source = file->source;
    const char *newer = file->heat->is_script ? "  (edited after the program started)"
                                              : "  (newer than the binary)";
    const char *note = source->problem             ? "  (source not available)"
                       : source->newer_than_module ? newer
                       : source->path              ? ""
                                                   : "  (as saved in the profile)";
    print_headings(page, source->path ?: file->path, note);
}

static void print_line(const struct page *page, struct heat heat, uint32_t number, const char *text,
                       bool strong)
{
    g_autofree char *safe = source_text_safe(text ?: "");
    print_row(page, heat, number, strong ? STYLE_STRONG : STYLE_PLAIN, safe);
}

static void print_file(const struct page *page, const struct listing_file *file)
{
    print_file_headings(page, file);
    const struct listing_row *rows = (struct listing_row *)file->rows->data;
    for (guint i = 0; i < file->rows->len; i++) {
        if (i && rows[i].text && rows[i].line != rows[i - 1].line + 1)
            print_gap(page);
        print_line(page, rows[i].heat, rows[i].line, rows[i].text,
                   share_of(page, rows[i].heat.total_ns) >= 0.1);
    }
}

static const struct listing_file *file_of(const struct page *page,
                                          const struct instruction *instruction)
{
    const GArray *files = page->listing->files;
    for (guint i = 0; i < files->len; i++) {
        const struct listing_file *file = &g_array_index(files, struct listing_file, i);
        if (file->heat->module == instruction->module && file->heat->file == instruction->file)
            return file;
    }
    return NULL;
}

static void print_instruction(const struct page *page, const struct instruction *instruction)
{
    g_autofree char *target = escape_for_terminal(instruction->target ?: "");
    /* Replace the address operand with the name of the function that it refers to. If the name were
     * appended instead, the edge of the screen could cut it off. */
    const char *operand =
        *target ? strstr(instruction->text, "qword") ?: strstr(instruction->text, "0x") : NULL;
    int kept = (int)(operand ? (size_t)(operand - instruction->text) : strlen(instruction->text));
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "  %6" PRIx64 "  %.*s%s", instruction->address, kept, instruction->text,
                    operand ? target : "");
    g_string_replace(text, " ptr ", " ", 0);
    int64_t total_ns = instruction->heat.total_ns;
    enum style style = share_of(page, total_ns) >= 0.1 ? style_of(page, total_ns)
                       : total_ns                      ? STYLE_PLAIN
                                                       : STYLE_FAINT;
    print_row(page, instruction->heat, 0, style, text->str);
}

/* Prints instructions in address order. A source line may then appear many times, so only
 * instructions show time. */
static void print_instructions(const struct page *page)
{
    const GArray *instructions = page->listing->instructions;
    print_headings(page, "Instructions", "  (a sample often lands just after the slow one)");
    const struct listing_file *last_file = NULL;
    uint32_t last_line = 0;
    for (guint i = 0; i < instructions->len; i++) {
        const struct instruction *instruction = &g_array_index(instructions, struct instruction, i);
        const struct listing_file *file = instruction->line ? file_of(page, instruction) : NULL;
        if (i && instruction->after_gap)
            print_gap(page);
        if (file && file != last_file && page->listing->files->len > 1)
            print_line(page, (struct heat){0}, 0, file->path, false);
        if (file && (file != last_file || instruction->line != last_line)) {
            const char *text = source_lines_text(file->source, instruction->line) ?: "";
            print_line(page, (struct heat){0}, instruction->line, text + strspn(text, " \t"), true);
        } else if (!file && last_file) {
            print_row(page, (struct heat){0}, 0, STYLE_FAINT, "(no line)");
        }
        last_file = file;
        last_line = instruction->line;
        print_instruction(page, instruction);
    }
}

static void print_title(const struct page *page, const struct view *view)
{
    const struct function_heat *heat = page->listing->function;
    const struct function *function = view_function(view, heat->function);
    g_autofree char *name = shorten_label(page->terminal, function, TITLE_NAME_WIDTH);
    g_autofree char *module = escape_for_terminal(function_shown_module(function));
    g_autofree char *waiting =
        g_strdup_printf(" and %s ms waiting", format_milliseconds(heat->heat.off_cpu_ns).text);
    g_autofree char *title = g_strdup_printf(
        "%s%s%s: %s ms (%s of all), %s ms of it self time%s", name, *module ? " in " : "", module,
        format_milliseconds(heat->heat.total_ns).text,
        format_percent(heat->heat.total_ns, view_path(view, 0)->total_ns).text,
        format_milliseconds(heat->heat.self_ns).text, heat->heat.off_cpu_ns ? waiting : "");
    terminal_print_wrapped(page->terminal, STYLE_STRONG, 2, title);
}

static struct page page_of(const struct terminal *terminal, const struct listing *listing)
{
    int columns = terminal->columns ?: G_MAXINT;
    struct page page = {
        .terminal = terminal,
        .listing = listing,
        .whole_ns = listing->function->heat.total_ns,
        .bar_width = columns >= 110 ? 10 : 5,
        .number_width = strlen("line"),
    };
    page.time_width = (int)strlen(format_milliseconds(page.whole_ns).text);
    if (listing->function->heat.off_cpu_ns)
        page.wait_width = MAX(page.time_width, (int)strlen("wait ms")) + 1;
    for (guint i = 0; i < listing->files->len; i++) {
        const GArray *rows = g_array_index(listing->files, struct listing_file, i).rows;
        uint32_t last = rows->len ? g_array_index(rows, struct listing_row, rows->len - 1).line : 0;
        page.number_width = MAX(page.number_width, snprintf(NULL, 0, "%u", last));
    }
    int margin = 2 * (PERCENT_WIDTH + page.time_width + 2) + page.bar_width + page.number_width + 5;
    page.code_width = MAX(columns - margin - page.wait_width, CODE_WIDTH_MIN);
    return page;
}

void source_text_print(const struct terminal *terminal, const struct view *view,
                       const struct listing *listing)
{
    struct page page = page_of(terminal, listing);
    print_title(&page, view);
    for (guint i = 0; i < listing->files->len; i++)
        print_file(&page, &g_array_index(listing->files, struct listing_file, i));
    if (listing->files->len && listing->unplaced.total_ns)
        print_row(&page, listing->unplaced, 0, STYLE_FAINT, "(code that has no line)");
    if (listing->instructions->len)
        print_instructions(&page);
    if (!listing->files->len && !listing->instructions->len)
        return;

    g_autofree char *legend = g_strdup_printf(
        "Percent of this function. %s self, %s %scalled code.", terminal->unicode ? "█" : "#",
        terminal->unicode ? "▒" : "=",
        view_function(view, listing->function->function)->is_script ? "" : "inlined and ");
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_FAINT, 0, legend);
}
