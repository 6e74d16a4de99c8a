#include "client/filter/view-file.h"

#include <string.h>

#include "common/error.h"

#define VERSION "1"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* A "#" starts a comment only at the start or after a space, because names such as "{closure#0}"
 * contain one. */
static char *cut_comment(char *text)
{
    for (char *at = text; *at; at++)
        if (*at == '#' && (at == text || g_ascii_isspace(at[-1])))
            *at = '\0';
    return g_strstrip(text);
}

static char *parse_value(char *text, GError **error)
{
    char quote = *g_strstrip(text);
    if (quote != '"' && quote != '\'')
        return g_strdup(cut_comment(text));

    char *end = text + 1;
    while (*end && *end != quote)
        end += quote == '"' && end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end || *cut_comment(end + 1))
        return error_set(error, ERROR_FAILED, "the value does not end with its closing %c", quote);
    *end = '\0';
    return quote == '"' ? g_strcompress(text + 1) : g_strdup(text + 1);
}

static bool parse_line(struct filters *filters, char *line, int64_t now_ns, GError **error)
{
    if (*g_strstrip(line) == '#' || *line == ';' || !*line)
        return true;
    if (*line == '[')
        return g_ascii_strcasecmp(cut_comment(line), "[view]") == 0 ||
               error_set(error, ERROR_FAILED, "unknown section %.40s: use [view]", line);
    char *equals = strchr(line, '=');
    if (!equals)
        return error_set(error, ERROR_FAILED, "'%.40s' is not KEY = VALUE, as in: hide = malloc",
                         line);

    *equals = '\0';
    g_autofree char *key = g_ascii_strdown(g_strchomp(line + strspn(line, "-")), -1);
    g_autofree char *value = parse_value(equals + 1, error);
    if (!value)
        return false;
    if (strcmp(key, "version") != 0)
        return filters_set(filters, g_strdelimit(key, "_", '-'), value, now_ns, error);
    return strcmp(value, VERSION) == 0 ||
           error_set(error, ERROR_FAILED, "the file has version '%.20s': upgrade profctl", value);
}

bool view_file_parse(struct filters *filters, const char *text, size_t size, int64_t now_ns,
                     GError **error)
{
    if (!size)
        return error_set(error, ERROR_FAILED, "the file is empty: make one with --save-view");
    if (size > VIEW_FILE_MAX_BYTES || memchr(text, '\0', size))
        return error_set(error, ERROR_FAILED,
                         "not a view file, which is UTF-8 text of at most 1 MiB: make one with "
                         "--save-view");
    g_autoptr(GString) plain = g_string_new_len(text, (gssize)size);
    g_string_replace(plain, BYTE_ORDER_MARK, "", 0);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\r\n", -1);
    for (guint i = 0; lines[i]; i++) {
        g_autoptr(GError) cause = NULL;
        parse_line(filters, lines[i], now_ns, &cause);
        if (cause)
            return error_set(error, ERROR_FAILED, "line %u: %s", i + 1, cause->message);
    }
    return true;
}

static bool needs_no_quotes(const char *value)
{
    g_autofree char *copy = g_strdup(value);
    if (!g_utf8_validate(value, -1, NULL) || strchr("\"'", *value) ||
        strstr(value, NO_BREAK_SPACE) || strcmp(cut_comment(copy), value) != 0)
        return false;
    for (const char *at = value; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            return false;
    return true;
}

static void append_line(const char *key, const char *value, void *text)
{
    if (!value || needs_no_quotes(value)) {
        g_string_append_printf(text, "%s = %s\n", key, value ?: "true");
        return;
    }
    g_autofree char *escaped = g_strescape(value, NULL);
    g_string_append_printf(text, "%s = \"%s\"\n", key, escaped);
}

char *view_file_format(const struct filters *filters)
{
    GString *text = g_string_new(
        "# Filters for `profctl COMMAND --view FILE`. Each key is a flag, and may repeat:\n"
        "# since, until, pid, tid, process, thread, unit, focus, hide, collapse, skip, highlight,\n"
        "# region, slower-than, include-suspended, show-runtime, no-inline, exact, debug-dir.\n"
        "[view]\n"
        "version = " VERSION "\n");
    if (filters->since)
        append_line("since", filters->since->text, text);
    if (filters->until)
        append_line("until", filters->until->text, text);
    filters_each(filters, append_line, text);
    for (guint i = 0; i < filters->debug_dirs->len; i++)
        append_line("debug-dir", filters->debug_dirs->pdata[i], text);
    return g_string_free(text, FALSE);
}
