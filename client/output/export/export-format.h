/* The formats that a view can be written in. A new one is a function and a row of the table. */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

/* It need not check its writes: the caller looks at the stream's error flag. */
typedef void export_format_writer(FILE *file, const struct view *view);

struct export_format {
    const char *name;
    const char *extension;
    const char *content; /* what a file gives away, for whoever is about to pass it on */
    bool binary;
    export_format_writer *write;
};

export_format_writer format_write_firefox;
export_format_writer format_write_folded;
export_format_writer format_write_pprof;
export_format_writer format_write_profd;

/* Whether one of the profile's events belongs in a file of this view. */
bool export_format_keeps_event(const struct view *view, const struct event *event);

/* Both fail with ERROR_USAGE, listing the formats. */
const struct export_format *export_format_by_name(const char *name, GError **error);
const struct export_format *export_format_by_path(const char *path, GError **error);

/* Whether it writes the profile's batch->sources, which excerpts_attach() fills beforehand. */
bool export_format_carries_source(const struct export_format *format);

/* "profd (.profd), folded (.folded)". The caller frees it. */
char *export_format_list(void);
