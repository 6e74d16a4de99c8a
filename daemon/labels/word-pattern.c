#include "daemon/labels/word-pattern.h"

bool word_pattern_matches(struct word_pattern *pattern, const char *word)
{
    if (!pattern->text)
        return false;
    if (g_once_init_enter(&pattern->compiled)) {
        g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern->text);
        GRegex *compiled = g_regex_new(whole, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        g_assert(compiled);
        g_once_init_leave(&pattern->compiled, compiled);
    }
    return g_regex_match(pattern->compiled, word, 0, NULL);
}
