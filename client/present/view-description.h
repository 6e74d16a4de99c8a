/* Phrases that say how much data a view has and what is missing. All outputs share them. */
#pragma once

#include "client/model/view.h"

/* Returns a phrase for each way in which the view is incomplete, such as lost samples or gaps. */
GStrv view_description_caveats(const struct view *view);
/* Returns the phrases of view_description_caveats(). If the hypervisor stole a significant amount
 * of time, it adds a phrase that says so. */
GStrv view_description_notes(const struct view *view);

/* The same, for an output that shows no marks, and so misses none. */
GStrv view_description_notes_without_marks(const struct view *view);

/* Returns text such as "2,204.5 ms of CPU in 2,203 samples". The caller frees it. */
char *view_description_amount(const struct view *view);

/* Returns a sentence that says why the view has no samples. It is not escaped. The caller frees
 * it. */
char *view_description_why_empty(const struct view *view);

/* Returns the languages of the profile's scripts for a legend, such as "Python, Java", or NULL if
 * it has no script. The caller frees the result. */
char *view_description_script_languages(const struct view *view);
