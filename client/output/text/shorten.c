#include "client/output/text/shorten.h"

#include <string.h>

#include "client/filter/function-query.h"
#include "client/present/escape.h"

/* In a name that is too long, template arguments that are nested deeper than this are always
 * dropped. */
#define NESTING_SHOWN_MAX 3
/* In a column narrower than this, a name and its parameters are shortened as one string. */
#define SPLIT_MIN_WIDTH 12

const char *shorten_ellipsis(const struct terminal *terminal)
{
    return terminal->unicode ? "…" : "..";
}

/* Returns the length of an operator such as "operator<<" or "->" at `text`, or 0. The "<" and ">"
 * in an operator are not template brackets. */
static size_t operator_length(const char *text)
{
    static const char *const operators[] = {
        "operator<=>", "operator<<", "operator>>", "operator<", "operator>", "->",
    };
    if (*text != 'o' && *text != '-')
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (g_str_has_prefix(text, operators[i]))
            return strlen(operators[i]);
    return 0;
}

/* Returns the length of a whole component of a script's name, such as "<locals>" or "<lambda>", at
 * `at` in `name`, or 0. Its brackets are not template brackets either. */
static size_t bracketed_length(const char *name, const char *at)
{
    if (*at != '<' || (at > name && at[-1] != '.'))
        return 0;
    size_t end = 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz");
    return at[end] == '>' && strchr(". ", at[end + 1]) ? end + 1 : 0;
}

/* Drops template arguments that are nested deeper than `levels`. Returns NULL if the brackets are
 * unbalanced. */
static char *drop_arguments(const char *name, int levels, const char *ellipsis)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    int depth = 0;
    for (const char *whole = name; *name;) {
        size_t length = operator_length(name) ?: bracketed_length(whole, name);
        if (!length && *name == '>' && depth)
            depth--;
        if (depth <= levels)
            g_string_append_len(kept, name, (gssize)MAX(length, 1));
        if (!length && *name == '<' && depth++ == levels)
            g_string_append(kept, ellipsis);
        name += MAX(length, 1);
    }
    return depth ? NULL : g_strdup(kept->str);
}

/* Returns what comes between the name's scopes. Names such as "libc.so.6+0x1a2b0", "work.part.0"
 * and "net/http.serve" have dots too, but their start matters. */
static const char *separator_of(const char *name)
{
    const char *last = strrchr(name, '.');
    bool is_dotted =
        last != strchr(name, '.') && !g_ascii_isdigit(last[1]) && !strpbrk(name, ":/+( ");
    return is_dotted || strstr(name, ".<locals>.") ? "." : "::";
}

const char *shorten_to_method(const char *name)
{
    g_autofree char *plain = g_strndup(name, strcspn(name, "( "));
    return *separator_of(plain) == '.' ? name + (strrchr(plain, '.') + 1 - plain) : name;
}

static char *drop_scopes(const char *name, int width, const char *ellipsis)
{
    int left = terminal_width(name);
    int room = width - terminal_width(ellipsis);
    const char *separator = separator_of(name);
    for (const char *rest = name; *rest; rest = g_utf8_next_char(rest)) {
        if (left <= room && g_str_has_prefix(rest, separator))
            return g_strconcat(ellipsis, rest, NULL);
        left -= terminal_character_width(g_utf8_get_char(rest));
    }
    return NULL;
}

static char *drop_middle(const char *safe, int width, const char *ellipsis)
{
    int room = width - terminal_width(ellipsis);
    int left = terminal_width(safe);
    if (left <= width)
        return g_strdup(safe);

    const char *head_end = safe;
    int head = 0;
    for (; *head_end; head_end = g_utf8_next_char(head_end)) {
        int next = terminal_character_width(g_utf8_get_char(head_end));
        if (head + next > (room + 1) / 2)
            break;
        head += next;
    }
    const char *tail = head_end;
    for (; *tail && left > room; tail = g_utf8_next_char(tail))
        left -= terminal_character_width(g_utf8_get_char(tail));
    return g_strdup_printf("%.*s%s%s", (int)(head_end - safe), safe, ellipsis, tail);
}

char *shorten_text(const struct terminal *terminal, const char *text, int width)
{
    g_autofree char *safe = escape_for_terminal(text);
    return drop_middle(safe, width, shorten_ellipsis(terminal));
}

static char *shorten_name(const char *name, int width, const char *ellipsis)
{
    g_autofree char *safe = g_strdup(name);
    /* Keep the outermost brackets of Rust's "<Type as Trait>::method", which hold the type. */
    int fewest_levels = safe[0] == '<' && !bracketed_length(safe, safe);
    for (int levels = NESTING_SHOWN_MAX; levels >= fewest_levels; levels--) {
        if (terminal_width(safe) <= width)
            break;
        char *shorter = drop_arguments(safe, levels, ellipsis);
        if (!shorter)
            break;
        g_free(safe);
        safe = shorter;
    }
    if (terminal_width(safe) <= width)
        return g_steal_pointer(&safe);
    char *unscoped = fewest_levels ? NULL : drop_scopes(safe, width, ellipsis);
    return unscoped ? unscoped : drop_middle(safe, width, ellipsis);
}

/* A label may end in parameters or a file name, as in "parse(int)". If both parts are too long,
 * that ending gets half of the width, or as little as a third if the name's last component needs
 * the room. */
char *shorten_function(const struct terminal *terminal, const char *name, int width)
{
    const char *ellipsis = shorten_ellipsis(terminal);
    g_autofree char *safe = escape_for_terminal(name);
    if (terminal_width(safe) <= width || width < SPLIT_MIN_WIDTH)
        return shorten_name(safe, width, ellipsis);

    scoped(function_query) parts = function_query_new(safe);
    const char *plain = function_query_name(parts);
    const char *distinction = safe + strlen(plain);
    int needed =
        terminal_width(ellipsis) + terminal_width(g_strrstr(plain, separator_of(plain)) ?: plain);
    int room = MAX(width - terminal_width(distinction), CLAMP(needed, width / 2, width * 2 / 3));
    g_autofree char *start = shorten_name(plain, room, ellipsis);
    g_autofree char *end = drop_middle(distinction, width - terminal_width(start), ellipsis);
    return g_strconcat(start, end, NULL);
}

char *shorten_label(const struct terminal *terminal, const struct function *function, int width)
{
    g_autofree char *name = function_shown_name(function);
    return shorten_function(terminal, name, width);
}
