/* What a view rests on, and what is missing from it, in words. */
#pragma once

#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* The lines above every text view: origin, range, time, samples and the caveats. */
void summary_text_print(const struct terminal *terminal, const struct view *view,
                        const char *origin);
