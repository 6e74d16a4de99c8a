#include "daemon/labels/word-pattern.h"

#include <pthread.h>

static const GRegex *compile_once(struct word_pattern *pattern)
{
    /* It is not GLib's, because ThreadSanitizer cannot see those locks. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!pattern->compiled) {
        g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern->text);
        pattern->compiled = g_regex_new(whole, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        g_assert(pattern->compiled);
    }
    pthread_mutex_unlock(&lock);
    return pattern->compiled;
}

bool word_pattern_matches(struct word_pattern *pattern, const char *word)
{
    return pattern->text && g_regex_match(compile_once(pattern), word, 0, NULL);
}
