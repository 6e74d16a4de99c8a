#include "client/model/pattern-spelling.h"

/* True for a semicolon, and for a space at either end of the name. A pattern cannot hold them
 * literally, because it is split at semicolons and each step is trimmed. */
static bool needs_wildcard(const char *name, const char *at)
{
    return *at == ';' || (g_ascii_isspace(*at) && (at == name || !at[1]));
}

static bool can_match_literally(const char *name)
{
    for (const char *at = name; *at; at++)
        if (needs_wildcard(name, at))
            return false;
    return true;
}

static void append_escaped(GString *text, const char *name)
{
    for (const char *at = name; *at; at++) {
        if (strchr("*?[\\", *at) ||
            (at == name && (*at == '@' || g_str_has_prefix(name, PATTERN_MODULE_PREFIX))))
            g_string_append_c(text, '\\');
        g_string_append_c(text, needs_wildcard(name, at) ? '?' : *at);
    }
}

static bool name_is_in_another_module(const struct view *view, const struct function *function)
{
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        const struct function *other = view_function(view, id);
        if (*other->module && strcmp(other->module, function->module) != 0 &&
            strcmp(other->name, function->name) == 0)
            return true;
    }
    return false;
}

static void append_function(GString *text, const struct view *view, const struct function *function)
{
    if (!*function->module) {
        g_string_append(text, function->name);
        return;
    }
    if (name_is_in_another_module(view, function) && can_match_literally(function->module))
        g_string_append_printf(text, "%s:", function->module);
    append_escaped(text, function->name);
    const char *suffix = function_label(function) + strlen(function->name);
    if (!strchr(suffix, ';'))
        g_string_append(text, suffix);
}

char **pattern_spell_calls(const struct view *view, const GArray *functions)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool ends_in_process = false;
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function =
            view_function(view, g_array_index(functions, uint32_t, i));
        if (!*function->module && !can_match_literally(function->name))
            continue;
        if (text->len)
            g_string_append_c(text, ';');
        append_function(text, view, function);
        ends_in_process = function->kind == FUNCTION_PROCESS;
    }

    char **patterns = g_new0(char *, 3);
    /* A pattern cannot be a process name alone, so it needs a second step. "*" matches only code,
     * so a second pattern covers the stacks under "[incomplete]". */
    if (ends_in_process) {
        patterns[0] = g_strconcat(text->str, ";*", NULL);
        patterns[1] = g_strconcat(text->str, ";[incomplete]", NULL);
    } else if (text->len) {
        patterns[0] = g_strdup(text->str);
    }
    return patterns;
}
