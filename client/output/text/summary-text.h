/* Prints the header above every text view. */
#pragma once

#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* Prints the data's origin, range, time and sample count, and any caveats. */
void summary_text_print(const struct terminal *terminal, const struct view *view,
                        const char *origin);

/* The same, above an output that shows marks. It also says how many were left out. */
void summary_text_print_for_marks(const struct terminal *terminal, const struct view *view,
                                  const char *origin);
