/* The formats that a view can be written in. A new one is a function and a row of the table. */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

struct export_format {
    const char *name;
    const char *extension;
    const char *content; /* what a file gives away, for whoever is about to pass it on */
    bool binary;
    /* A format has one of these two. Neither checks its writes: the caller checks ferror(). */
    void (*write)(FILE *file, const struct view *view);
    void (*write_with_source)(FILE *file, const struct view *view, const GArray *excerpts);
};

/* Both fail with ERROR_USAGE, listing the formats. */
const struct export_format *export_format_by_name(const char *name, GError **error);
const struct export_format *export_format_by_path(const char *path, GError **error);

/* "profd (.profd), folded (.folded)". The caller frees it. */
char *export_format_list(void);
