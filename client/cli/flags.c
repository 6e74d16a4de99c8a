#include "client/cli/flags.h"

#include <string.h>

#include "client/cli/hints.h"
#include "client/filter/nearest-word.h"
#include "common/error.h"

struct splitter {
    const GArray *flags;
    char **next; /* the words that are still to be read */
    GStrvBuilder *written;
    bool wants_help;
};

const struct flag *flags_find(const GArray *flags, const char *name)
{
    for (guint i = 0; i < flags->len; i++)
        if (strcmp(g_array_index(flags, struct flag, i).entry.long_name, name) == 0)
            return &g_array_index(flags, struct flag, i);
    return NULL;
}

static const struct flag *find_letter(const GArray *flags, char letter)
{
    for (guint i = 0; i < flags->len; i++)
        if (g_array_index(flags, struct flag, i).entry.short_name == letter)
            return &g_array_index(flags, struct flag, i);
    return NULL;
}

static bool takes_value(const struct flag *flag)
{
    return flag->entry.arg_description != NULL;
}

static const char *nearest_flag(const GArray *flags, const char *name)
{
    g_autofree const char **names = g_new0(const char *, flags->len + 1);
    for (guint i = 0; i < flags->len; i++)
        names[i] = g_array_index(flags, struct flag, i).entry.long_name;
    return nearest_word(name, names);
}

/* `typed` has its dashes. */
static bool refuse(const GArray *flags, const char *typed, GError **error)
{
    g_autofree char *hint = hint_for_flag(typed);
    const char *nearest = nearest_flag(flags, typed + strspn(typed, "-"));
    if (!hint)
        hint = nearest ? g_strdup_printf("did you mean --%s?", nearest)
                       : g_strdup_printf("see `%s --help`", g_get_prgname());
    return error_set(error, ERROR_USAGE, "unknown option %.40s: %s", typed, hint);
}

/* `value` is NULL unless it was in the same word as the flag. */
static bool write_flag(struct splitter *splitter, const struct flag *flag, const char *value,
                       GError **error)
{
    const char *name = flag->entry.long_name;
    if (value && !takes_value(flag))
        return error_set(error, ERROR_USAGE, "--%s takes no value: give it alone, or leave it out",
                         name);
    if (!value && takes_value(flag)) {
        if (!*splitter->next)
            return error_set(error, ERROR_USAGE, "missing argument for --%s: see `%s --help-all`",
                             name, g_get_prgname());
        value = *splitter->next++;
    }
    g_autofree char *word = g_strconcat("--", name, value ? "=" : NULL, value, NULL);
    g_strv_builder_add(splitter->written, word);
    splitter->wants_help = g_str_has_prefix(name, "help");
    return true;
}

static bool read_long(struct splitter *splitter, const char *word, GError **error)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const struct flag *flag = flags_find(splitter->flags, typed + strlen("--"));
    const char *equals = strchr(word, '=');
    return flag ? write_flag(splitter, flag, equals ? equals + 1 : NULL, error)
                : refuse(splitter->flags, typed, error);
}

static bool read_short(struct splitter *splitter, const char *word, GError **error)
{
    /* Otherwise `-output a.html` would write a file "utput". */
    g_autofree char *name = g_strndup(word + 1, strcspn(word + 1, "="));
    if (flags_find(splitter->flags, name))
        return error_set(error, ERROR_USAGE, "unknown option -%s: did you mean --%s?", name, name);

    for (const char *at = word + 1; *at && !splitter->wants_help; at++) {
        const struct flag *flag = find_letter(splitter->flags, *at == '?' ? 'h' : *at);
        if (!flag) {
            bool is_a_word = !g_ascii_isalpha(*at) || nearest_flag(splitter->flags, name);
            return refuse(splitter->flags, is_a_word ? word : (char[]){'-', *at, '\0'}, error);
        }
        if (takes_value(flag))
            return write_flag(splitter, flag, at[1] ? at + 1 + (at[1] == '=') : NULL, error);
        write_flag(splitter, flag, NULL, NULL);
    }
    return true;
}

/* "-" is standard input, and "-2h..-1h" is a range of history. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !(g_ascii_isdigit(word[1]) && strstr(word, ".."));
}

bool command_line_split(struct command_line *line, const GArray *flags, char **argv,
                        bool takes_command, GError **error)
{
    g_autoptr(GStrvBuilder) written = g_strv_builder_new();
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    struct splitter splitter = {flags, argv + 1, written, false};
    g_strv_builder_add(written, argv[0]);
    for (bool has_flags = true; *splitter.next && !splitter.wants_help;) {
        const char *word = *splitter.next++;
        if (!has_flags || !is_flag(word)) {
            g_strv_builder_add(arguments, word);
            has_flags &= !takes_command;
        } else if (strcmp(word, "--") == 0) {
            has_flags = false;
        } else if (!(word[1] == '-' ? read_long : read_short)(&splitter, word, error)) {
            return false;
        }
    }
    *line = (struct command_line){g_strv_builder_end(written), g_strv_builder_end(arguments)};
    return true;
}

void command_line_clear(struct command_line *line)
{
    g_strfreev(line->flags);
    g_strfreev(line->arguments);
}
