/* Prints the places where threads waited. Each has a row of figures and, below it, the flags that
 * select its longest wait. */
#pragma once

#include "client/analysis/wait-places.h"
#include "client/output/text/terminal.h"
#include "client/output/text/time-axis.h"

struct waits_layout {
    struct time_axis axis;
    int64_t now_ns;
    double min_percent; /* negative for a screenful */
    bool shows_idle;
    const char *source_flags; /* such as " -i FILE", or NULL */
};

void waits_text_print(const struct terminal *terminal, const struct view *view,
                      const struct wait_places *places, const struct waits_layout *layout);
