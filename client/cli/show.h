/* Puts a view on standard output, as text or as JSON. */
#pragma once

#include "client/cli/options.h"
#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* Prints the header of a text view. False when no samples follow, which it has then explained. */
bool show_header(const struct terminal *terminal, const struct view *view, const char *origin);

/* Says on standard error why the view has no samples, if so: for JSON and formats. */
void show_why_empty(const struct view *view);

/* Warns of each typed pattern that no stack passes through, of programs whose libprofd never
 * connected, and of debug data that could not be used. */
void show_warnings(const struct view *view, const char *origin);

void show_tree(const struct options *options, const struct view *view, const char *origin,
               bool inverted);
