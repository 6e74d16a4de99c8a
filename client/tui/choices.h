/* What the user has chosen with keys, and every earlier state of that, for undo. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/view.h"
#include "client/tui/time-window.h"

struct choices {
    struct filters *filters; /* beside those of the command line; the view file keeps them */
    GArray *tids;            /* uint32_t: the threads that are picked, or none for all */
    struct time_window window;

    /* private */
    bool has_focused; /* by key, and so later than the command line did */
    GQueue earlier;
};

/* Takes `filters`. */
void choices_init(struct choices *choices, struct filters *filters, struct time_window window);
void choices_clear(struct choices *choices);

/* Call it before a change. */
void choices_remember(struct choices *choices);
/* False when there is nothing to undo. */
bool choices_undo(struct choices *choices);

/* Whether a focus that was chosen by key stands in place of the command line's. */
bool choices_replace_focus(const struct choices *choices);

/* New filters that hold `given` and the choices. Fails when the patterns are too many. */
struct filters *choices_apply(const struct choices *choices, const struct filters *given,
                              bool with_threads, GError **error);

/* Adds a pattern, or takes it back if it is there. A highlight goes through the colours first.
 * A focus replaces earlier ones: several would mean any of them, and so narrow nothing. */
bool choices_toggle_patterns(struct choices *choices, enum pattern_effect effect, char **texts,
                             GError **error);
void choices_toggle_thread(struct choices *choices, uint32_t tid);
bool choices_has_thread(const struct choices *choices, uint32_t tid);
