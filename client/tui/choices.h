/* The user's choices: the filters, threads and time range that were set in the UI. Earlier states
 * are kept for undo. */
#pragma once

#include "client/filter/filters.h"
#include "client/model/view.h"
#include "client/tui/time-window.h"

struct choices {
    struct filters *filters; /* added to the command line's filters, and saved in the view file */
    GArray *tids;            /* uint32_t: the selected threads; empty means all */
    struct time_window window;

    /* private */
    bool has_focused; /* the user set a focus in this session */
    GQueue earlier;
};

/* Takes ownership of `filters`. */
void choices_init(struct choices *choices, struct filters *filters, struct time_window window);
void choices_clear(struct choices *choices);

/* Saves the current state for undo. Call this before each change. */
void choices_remember(struct choices *choices);
/* Returns false if there is nothing to undo. */
bool choices_undo(struct choices *choices);

/* True if a focus that the user set in the UI replaces the command line's --focus. */
bool choices_replace_focus(const struct choices *choices);

/* Returns new filters that combine `given`, the command line's filters, with the choices. Fails if
 * there are too many patterns. */
struct filters *choices_apply(const struct choices *choices, const struct filters *given,
                              bool with_threads, GError **error);

/*
 * Adds the patterns in `texts`, which ends in NULL. If any of them is present already, it removes
 * those instead, except that a highlight first cycles through the remaining colours. A new focus
 * replaces earlier ones, because a stack needs to match only one focus, so keeping them would widen
 * the view.
 */
bool choices_toggle_patterns(struct choices *choices, enum pattern_effect effect, char **texts,
                             GError **error);
void choices_toggle_thread(struct choices *choices, uint32_t tid);
bool choices_has_thread(const struct choices *choices, uint32_t tid);
