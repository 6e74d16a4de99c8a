#include "client/output/text/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define COLUMNS_MAX 10000
#define COLUMNS_USUAL 80

struct terminal terminal_of(FILE *file)
{
    bool is_terminal = isatty(fileno(file));
    const char *no_colour = g_getenv("NO_COLOR");
    const char *columns = g_getenv("COLUMNS");
    struct terminal terminal = {
        .file = file,
        .interactive = is_terminal && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .unicode = g_get_charset(NULL),
    };
    terminal.colour = terminal.interactive && !(no_colour && *no_colour);

    guint64 asked;
    struct winsize size;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, COLUMNS_MAX, &asked, NULL))
        terminal.columns = (int)asked;
    else if (is_terminal && ioctl(fileno(file), TIOCGWINSZ, &size) == 0)
        terminal.columns = size.ws_col ? size.ws_col : COLUMNS_USUAL;
    return terminal;
}

int terminal_character_width(uint32_t character)
{
    if (character < 0x80)
        return 1;
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int terminal_width(const char *safe)
{
    int width = 0;
    for (; *safe; safe = g_utf8_next_char(safe))
        width += terminal_character_width(g_utf8_get_char(safe));
    return width;
}

void terminal_append(const struct terminal *terminal, GString *out, enum style style,
                     const char *safe)
{
    /* Use the basic colours, because the terminal's palette adapts them to a light or dark
     * background. */
    static const char *const codes[] = {
        [STYLE_STRONG] = "1",     [STYLE_FAINT] = "2",    [STYLE_WARNING] = "33",
        [STYLE_KERNEL] = "35",    [STYLE_WAITING] = "34", [STYLE_COOL] = "32",
        [STYLE_WARM] = "33",      [STYLE_HOT] = "31",     [STYLE_CYAN] = "1;36",
        [STYLE_YELLOW] = "1;33",  [STYLE_GREEN] = "1;32", [STYLE_RED] = "1;31",
        [STYLE_MAGENTA] = "1;35", [STYLE_BLUE] = "1;34",
    };
    if (terminal->colour && style != STYLE_PLAIN && *safe)
        g_string_append_printf(out, "\033[%sm%s\033[0m", codes[style], safe);
    else
        g_string_append(out, safe);
}

void terminal_print_wrapped(const struct terminal *terminal, enum style style, int indent,
                            const char *safe)
{
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    int used = 0;
    for (char **word = words; *word; word++) {
        int width = terminal_width(*word);
        if (word != words && terminal->columns && used + 1 + width > terminal->columns) {
            g_string_append_printf(text, "\n%*s", indent, "");
            used = indent;
        } else if (word != words) {
            g_string_append_c(text, ' ');
            used++;
        }
        g_string_append(text, *word);
        used += width;
    }
    g_autoptr(GString) styled = g_string_new(NULL);
    terminal_append(terminal, styled, style, text->str);
    fprintf(terminal->file, "%s\n", styled->str);
}
