/* The formats that a view can be written in. A new one is a function and a row of the table. */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

/* It need not check its writes: the caller looks at the stream's error flag. */
typedef void format_writer(FILE *file, const struct view *view);

struct format {
    const char *name;
    const char *extension;
    const char *content; /* what a file gives away, for whoever is about to pass it on */
    bool binary;
    format_writer *write;
};

format_writer format_write_firefox;
format_writer format_write_folded;
format_writer format_write_pprof;
format_writer format_write_profd;

/* Whether one of the profile's events belongs in a file of this view. */
bool format_keeps_event(const struct view *view, const struct event *event);

/* Both fail with ERROR_USAGE, listing the formats. */
const struct format *format_by_name(const char *name, GError **error);
const struct format *format_by_path(const char *path, GError **error);

/* Whether it writes the profile's batch->sources, which excerpts_attach() fills beforehand. */
bool format_carries_source(const struct format *format);

/* "profd (.profd), folded (.folded)". The caller frees it. */
char *format_list(void);
