#include "client/filter/grouping.h"

#include <string.h>

#include "client/filter/nearest-word.h"
#include "common/error.h"

static const char *const names[GROUPING_COUNT + 1] = {
    [GROUP_BY_PROCESS] = "process",     [GROUP_BY_LABEL] = "label", [GROUP_BY_PID] = "pid",
    [GROUP_BY_THREAD] = "thread",       [GROUP_BY_TID] = "tid",     [GROUP_BY_UNIT] = "unit",
    [GROUP_BY_CONTAINER] = "container", [GROUP_BY_USER] = "user",   [GROUP_BY_NONE] = "none",
};

const char *grouping_name(enum grouping grouping)
{
    return names[grouping];
}

/* Other tools' words. Some are a letter away from the wrong grouping, as "uid" is from "pid". */
static const char *find_synonym(const char *text)
{
    static const char *const synonyms[][2] = {
        {"comm", "process"}, {"command", "process"}, {"name", "process"},  {"script", "label"},
        {"service", "unit"}, {"cgroup", "unit"},     {"pod", "container"}, {"uid", "user"},
        {"dso", "module"},   {"srcfile", "file"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (g_ascii_strcasecmp(text, synonyms[i][0]) == 0)
            return synonyms[i][1];
    return NULL;
}

bool grouping_parse(const char *text, enum grouping *grouping, GError **error)
{
    for (enum grouping known = 0; known < GROUPING_COUNT; known++) {
        if (g_ascii_strcasecmp(text, names[known]) == 0) {
            *grouping = known;
            return true;
        }
    }
    if (strchr(text, ','))
        return error_set(error, ERROR_USAGE,
                         "--by takes one grouping, not '%.40s': each root lists its labels, and a "
                         "filter such as --container narrows it",
                         text);
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    const char *nearest = find_synonym(text) ?: nearest_word(text, names)
                              ?: nearest_word(text, (const char *const[]){"module", "file", NULL});
    if (nearest)
        return error_set(error, ERROR_USAGE, "--by takes no '%.40s': did you mean %s? It takes %s",
                         text, nearest, list);
    return error_set(error, ERROR_USAGE, "--by takes one of %s; not '%.40s'", list, text);
}

enum totals_key grouping_totals_key(enum grouping by)
{
    static const enum totals_key keys[GROUPING_COUNT] = {
        [GROUP_BY_LABEL] = TOTALS_KEY_LABEL, [GROUP_BY_PID] = TOTALS_KEY_PROCESS,
        [GROUP_BY_UNIT] = TOTALS_KEY_OWNER,  [GROUP_BY_CONTAINER] = TOTALS_KEY_OWNER,
        [GROUP_BY_USER] = TOTALS_KEY_OWNER,
    };
    return keys[by];
}
