#include "client/filter/name-spellings.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* g_str_has_prefix() measures the whole text, which would make a pass over a name quadratic. */
static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool ends_in_word(const GString *text)
{
    return text->len && (g_ascii_isalnum(text->str[text->len - 1]) ||
                         text->str[text->len - 1] == '_' || text->str[text->len - 1] & 0x80);
}

static bool ends_in(const GString *text, const char *end)
{
    return text->len >= strlen(end) && strcmp(text->str + text->len - strlen(end), end) == 0;
}

/* Returns the first `wanted` that is outside the brackets which open after `at`, or NULL. */
static const char *find_outside(const char *at, const char *brackets, const char *wanted)
{
    for (int depth = 0; *at && depth >= 0; at++) {
        if (!depth && starts_with(at, wanted))
            return at;
        if (starts_with(at, "->"))
            at++;
        else
            depth += (*at == brackets[0]) - (*at == brackets[1]);
    }
    return NULL;
}

static char *without_decorations(const char *name)
{
    GString *plain = g_string_new(NULL);
    const char *last_dot = strrchr(name, '.') ?: name;
    for (const char *at = name; *at; at++) {
        if (*at == '[' && ends_in_word(plain) && !ends_in(plain, "operator")) {
            const char *end = find_outside(at + 1, "[]", "]");
            if (!end)
                break;
            at = end;
        } else if (starts_with(at, ".(*")) {
            g_string_append_c(plain, '.');
            at += strlen("(*");
        } else if (starts_with(at, ".<locals>")) {
            at += strlen("<locals>");
        } else if (starts_with(at, "::<")) {
            at++;
        } else if (*at == '$' && ends_in_word(plain) && at < last_dot) {
            g_string_append_c(plain, '.');
        } else if (!starts_with(at, ").")) {
            g_string_append_c(plain, *at);
        }
    }
    return g_string_free(plain, FALSE);
}

static void add_spelling(GPtrArray *spellings, const char *name, const char *text)
{
    g_autofree char *plain = without_decorations(text);
    if (strcmp(plain, name) != 0)
        g_ptr_array_add(spellings, g_steal_pointer(&plain));
}

/* Adds the method under the type or trait that lies from `start` to `end`. */
static void add_method(GPtrArray *spellings, const char *start, const char *end, const char *method)
{
    start += *start == '&';
    if (starts_with(start, "mut ") || starts_with(start, "dyn "))
        start += strlen("mut ");
    g_autofree char *text = g_strdup_printf("%.*s%s", (int)(end - start), start, method);
    add_spelling(spellings, "", text);
}

char **name_spellings(const char *name)
{
    GPtrArray *spellings = g_ptr_array_new();
    const char *impl = find_outside(name, "<>", "<impl ");
    const char *start = *name == '<' ? name + 1 : impl ? impl + strlen("<impl ") : NULL;
    const char *end = start ? find_outside(start, "<>", ">::") : NULL;
    if (end) {
        const char *word = *name == '<' ? " as " : " for ";
        const char *middle = find_outside(start, "<>", word);
        add_method(spellings, start, middle ?: end, end + 1);
        if (middle)
            add_method(spellings, middle + strlen(word), end, end + 1);
    } else {
        add_spelling(spellings, name, name);
    }
    g_ptr_array_add(spellings, NULL);
    return (char **)g_ptr_array_free(spellings, FALSE);
}

char *name_without_templates(const char *name)
{
    GString *plain = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        if (*at != '<' || !ends_in_word(plain) || ends_in(plain, "operator"))
            g_string_append_c(plain, *at);
        else if (!(at = find_outside(at + 1, "<>", ">")))
            break;
    }
    return g_string_free(plain, FALSE);
}
