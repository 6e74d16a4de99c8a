/*
 * The state of the terminal UI. Views and rows are made afresh whenever data or choices change, and
 * ids change with them, so whatever has to last is held by a key: a hash of names.
 */
#pragma once

#include "client/analysis/listing.h"
#include "client/analysis/timeline.h"
#include "client/tui/canvas.h"
#include "client/tui/choices.h"

/* Columns to the left of the timeline, for its scale. */
#define TIMELINE_BAR_MARGIN 7

enum pane {
    PANE_FUNCTIONS,
    PANE_TREE,
    PANE_FLAME,
    PANE_CALLERS,
    PANE_SOURCE,
    /* These open over one of the others. */
    PANE_THREADS,
    PANE_FILTERS,
    PANE_HELP,
    PANE_COUNT,
};
#define PANE_TAB_COUNT PANE_THREADS

enum row_kind {
    ROW_ITEM,
    ROW_HEADING, /* the cursor passes over this and the next */
    ROW_NOTE,
};

/* A line of a pane, or a box of the flame graph. Text is raw, and may be NULL. */
struct row {
    enum row_kind kind;
    uint64_t key;
    char *prefix; /* before the text: the tree's branches, a line's number */
    char *text;
    char *right_text; /* at the right edge: a module */
    enum ink ink;
    enum colour colour;
    uint32_t function; /* the view's, or 0 */
    uint32_t number;   /* a thread's id, or 1 + the index of a chosen pattern */
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;

    /* In a tree. */
    guint parent; /* 1 + its index, or 0 */
    int depth;
    bool has_children;
    bool is_open;
    int x; /* of a box */
    int width;
};

struct cursor {
    uint64_t key; /* 0 until it is moved: it then stays at the best row, whichever that is */
    int index;
    int scroll;
};

struct explorer;
typedef int listing_callback(struct explorer *explorer, const struct listing *listing);

/* Set by whoever gets the data. All is borrowed. */
struct explorer_data {
    const struct profile *samples;
    const struct profile *totals; /* for a long span of history, or NULL */
    const struct filters *given;  /* on the command line */
    char **source_folders;
    const char *origin;
    const char *view_path; /* where choices are kept */
    const char *problem;   /* why the data is not all there, or NULL */
    bool is_loading;
    /* Reads the source of a function of the explorer's view, and returns what `callback` returns
     * for its listing. The UI itself opens no files. */
    int (*read_source)(struct explorer *explorer, uint32_t function, listing_callback *callback);
};

struct explorer {
    struct explorer_data data;
    struct choices choices;
    struct canvas *canvas;
    struct range bounds; /* all the time that there is, as far as is known */

    /* What is derived from those, and whether it has to be again. */
    bool views_are_stale;
    bool rows_are_stale;
    struct filters *filters;
    struct filters *no_filters;
    struct view *view;      /* of the chosen range */
    struct view *span_view; /* NULL when that is the whole span */
    struct timeline *timeline;
    GArray *rows;     /* struct row: the pane's */
    int64_t whole_ns; /* what their percentages are of */

    enum pane pane;
    enum pane tab; /* the pane, or the one under it */
    struct cursor cursors[PANE_COUNT];
    uint64_t selected_function; /* the function of the callers and source panes */
    bool is_inverted;
    bool sorts_by_total;
    GHashTable *opened; /* the tree's nodes, by key: whether each is open */
    GArray *zoom;       /* uint64_t: the flame graph's boxes that fill its width, from the root */
    GString *search;
    bool is_typing;
    char *message; /* until the next key */

    /* Where things were last drawn, for the mouse. */
    struct area timeline_bar_area;
    struct area rows_area;
    int tabs_y;
    int tab_ends[PANE_TAB_COUNT];
    int drag_x; /* where a drag on the timeline began, or -1 */
};

/* Takes `chosen`. */
struct explorer *explorer_new(struct canvas *canvas, struct explorer_data data,
                              struct filters *chosen, struct time_window window);
void explorer_free(struct explorer *explorer);
DEFINE_SCOPED(explorer, explorer_free)

/* Derives what is stale. A choice that leaves no view is undone; if that does not help, it fails.
 */
bool explorer_update(struct explorer *explorer, GError **error);

void explorer_show_message(struct explorer *explorer, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct row *explorer_row(const struct explorer *explorer, int index);
/* NULL when the pane has no item. */
struct row *explorer_current(const struct explorer *explorer);
/* Puts the cursor on the item nearest to `index`, looking in `direction` first. */
void explorer_move_to(struct explorer *explorer, int index, int direction);

/* Whether the text holds what is searched for, in any case. */
bool explorer_matches(const struct explorer *explorer, const char *text);

/* Of a function below the node `parent`, which is 0 for the function itself. Never 0. */
uint64_t explorer_key(uint64_t parent, const struct function *function);
