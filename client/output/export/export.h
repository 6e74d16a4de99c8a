/* Writes a view in the file formats that programs read. The caller checks ferror(). */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

void export_firefox(FILE *file, const struct view *view);
void export_folded(FILE *file, const struct view *view);
void export_pprof(FILE *file, const struct view *view);
/* `excerpts` (struct source_text) is the source code to include, or NULL. */
void export_profd(FILE *file, const struct view *view, const GArray *excerpts);

/* True if the profile's `event` belongs in an exported file of this view. */
bool export_keeps_event(const struct view *view, const struct event *event);
