/* The table of formats for -o and --format. To add a format, write its function in client/output
 * and add a row to the table. */
#pragma once

#include <stdio.h>

#include "client/cli/input-request.h"
#include "client/model/view.h"

struct export_format {
    const char *name;
    const char *extension;
    const char *content; /* what such a file reveals; the "Saved" message quotes it */
    bool binary;
    enum input_need need;
    /* A format sets one of these two functions. Neither checks its writes: the caller checks
     * ferror(). */
    void (*write)(FILE *file, const struct view *view);
    void (*write_with_source)(FILE *file, const struct view *view, const GArray *excerpts);
};

/* Both fail with ERROR_USAGE, and a message that lists the formats. */
const struct export_format *export_format_by_name(const char *name, GError **error);
const struct export_format *export_format_by_path(const char *path, GError **error);

/* Returns a list such as "profd (.profd), folded (.folded)". The caller frees it. */
char *export_format_list(void);
