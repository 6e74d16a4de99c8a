/* The user's choices: the filters, threads and time range that were set in the UI. Earlier states
 * are kept for undo. */
#pragma once

#include "client/analysis/consumers.h"
#include "client/filter/filters.h"
#include "client/model/view.h"
#include "client/tui/time-window.h"

struct choices {
    struct filters *filters; /* added to the command line's filters, and saved in the view file */
    GArray *tids;            /* uint32_t: the selected threads; empty means all */
    struct time_window window;
    enum grouping by; /* overrides that of `filters`; GROUPING_COUNT until the user changes it */
    /* These two override the command line. */
    bool hides_waits;
    bool shows_idle;

    /* private */
    /* For each grouping, the consumer that the user narrowed the view to, or NULL. Picks are not
     * saved. A label's pick has its container, which is "" for the host. */
    char *picks[GROUPING_COUNT];
    char *container_of_label;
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

/* True if history should be asked for waits. */
bool choices_want_waits(const struct choices *choices, const struct filters *given);

/* Turns waits on, with or without the idle ones, or off. The view file then says the same. */
void choices_show_waits(struct choices *choices, bool with_idle);
void choices_hide_waits(struct choices *choices);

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

/* Narrows the view to a consumer of the grouping `by`, or widens it again if it is the one that is
 * picked. The picks of other groupings stay, so a container and then a script in it can be chosen.
 */
void choices_toggle_pick(struct choices *choices, enum grouping by,
                         const struct consumer *consumer);
bool choices_has_pick(const struct choices *choices, enum grouping by,
                      const struct consumer *consumer);
/* Takes the pick of their own grouping out of filters that came from choices_apply(). */
void choices_lift_pick(const struct choices *choices, struct filters *filters);
bool choices_have_picks(const struct choices *choices);
void choices_remove_picks(struct choices *choices);

void choices_toggle_thread(struct choices *choices, uint32_t tid);
bool choices_has_thread(const struct choices *choices, uint32_t tid);
