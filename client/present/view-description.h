/* Phrases that say how much data a view has and what is missing. All outputs share them. */
#pragma once

#include "client/model/view.h"

/* Each way in which the view is less than the truth, as a phrase. */
GStrv view_description_caveats(const struct view *view);
/* The caveats, and what else a header says: the time that the hypervisor stole, when it is much. */
GStrv view_description_notes(const struct view *view);

/* "2,204.5 ms of CPU in 2,203 samples". The caller frees it. */
char *view_description_amount(const struct view *view);

/* A sentence on why a view has no samples: raw text, which the caller frees. */
char *view_description_why_empty(const struct view *view);
