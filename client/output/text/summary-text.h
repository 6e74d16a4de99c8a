/* What a view rests on, and what is missing from it, in words. */
#pragma once

#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* The lines above every text view: origin, range, time, samples and the caveats. */
void summary_text_print(const struct terminal *terminal, const struct view *view,
                        const char *origin);

/* Each way in which the view is less than the truth, as a phrase. */
GStrv summary_text_caveats(const struct view *view);
/* The caveats, and what else a header says: the time that the hypervisor stole, when it is much. */
GStrv summary_text_notes(const struct view *view);

/* "2,204.5 ms of CPU in 2,203 samples". The caller frees it. */
char *summary_text_amount(const struct view *view);

/* A sentence on why a view has no samples: raw text, which the caller frees. */
char *summary_text_why_empty(const struct view *view);
