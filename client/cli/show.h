/* Prints a view's header, warnings and call tree. Several verbs share these. */
#pragma once

#include "client/cli/options.h"
#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* Prints the header of a text view. If the view has no samples, it prints why and returns false. */
bool show_header(const struct terminal *terminal, const struct view *view, const char *origin);

/* If the view has no samples, prints the reason on standard error. */
void show_why_empty(const struct view *view);

/* If idle waits fill most of the view, says on standard error how to see past them. */
void show_idle_hint(const struct view *view);

/* Warns about misspelt names, patterns that match no stack, programs whose libprofd never
 * connected, debug information that could not be used, and missing names. */
void show_warnings(const struct options *options, const struct view *view, const char *origin);

/* If much of the time lacks names, says how to get them and returns true. */
bool show_naming_advice(const struct options *options, const struct view *view);

void show_tree(const struct options *options, const struct view *view, const char *origin,
               bool inverted);

/* Warns if the view folds the function, and so shows only a part of its time. */
void show_folding_warning(const struct view *view, uint32_t function);
