/* A regular expression in a static table. It is compiled when it is first used, by any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct word_pattern {
    const char *text; /* NULL matches nothing */
    GRegex *compiled;
};

/* True if the pattern matches all of `word`, which may be any bytes. */
bool word_pattern_matches(struct word_pattern *pattern, const char *word);
