/* Phrases that say how thinned a view is, and what that costs. All outputs share them. The caller
 * frees each result. */
#pragma once

#include "client/model/view.h"

/* Returns the header's lines, of which the first begins "thinned". Full detail has none. */
GStrv thinning_description(const struct view *view);

/* Returns a few words for a title bar, such as "thinned 1:512 ±0.3", or NULL for full detail. */
char *thinning_description_short(const struct view *view, bool unicode);

/* Says that the chosen processes may be hidden in a pool, and what to use instead. Returns NULL
 * unless that is so. */
char *thinning_description_of_selection(const struct view *view);

/* Says that --region cannot find the samples of merged regions. Returns NULL if it found all. */
char *thinning_description_of_regions(const struct view *view);
