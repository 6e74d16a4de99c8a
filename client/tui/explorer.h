/*
 * The state of the terminal UI. Views and rows are rebuilt whenever the data or the user's filters
 * change, and function ids change with them. So state that must survive a rebuild, such as the
 * cursor's row, refers to a row by its key: a hash of names, from explorer_key().
 */
#pragma once

#include "client/analysis/listing.h"
#include "client/analysis/root-details.h"
#include "client/analysis/timeline.h"
#include "client/tui/canvas.h"
#include "client/tui/choices.h"
#include "client/tui/span-waits.h"

/* The number of screen columns to the left of the timeline. They show its CPU scale. */
#define TIMELINE_BAR_MARGIN 7

/* The columns that the badge of a row takes, with the gap after it. */
#define BADGE_WIDTH 9

enum pane {
    PANE_FUNCTIONS,
    PANE_TREE,
    PANE_FLAME,
    PANE_CALLERS,
    PANE_SOURCE,
    PANE_WAITS, /* has a tab only while waits are on */
    /* The remaining panes have no tab. They open on top of one of the panes above. */
    PANE_THREADS,
    PANE_BUSY,
    PANE_STALL,
    PANE_FILTERS,
    PANE_HELP,
    PANE_COUNT,
};
#define PANE_TAB_COUNT PANE_THREADS

enum row_kind {
    ROW_ITEM,
    ROW_HEADING, /* the cursor skips headings and notes */
    ROW_NOTE,
};

/* One line of a pane, or one box of the flame graph. Strings are not escaped, and may be NULL. */
struct row {
    enum row_kind kind;
    uint64_t key;
    char *prefix; /* drawn before the text: tree lines, or a line number */
    char *badge;  /* drawn between the prefix and the text: a wait's reason */
    enum ink badge_ink;
    char *text;
    char *detail;     /* replaces the times in the line below the pane */
    char *right_text; /* drawn at the right edge: usually the module */
    enum ink ink;
    enum colour colour;
    uint32_t function; /* the view's function id, or 0 */
    /* threads pane: the TID; filters and waits panes: 1 + the index of the pattern or the place */
    uint32_t number;
    struct consumer consumer; /* busy pane only */
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;

    /* The remaining fields are for the tree and the flame graph. */
    guint parent; /* 1 + the parent row's index, or 0 */
    int depth;
    bool has_children;
    bool is_open;
    int x; /* the left edge of a flame graph box */
    int width;
};

/* Frees the strings of a struct row. */
void row_clear(void *element);

struct cursor {
    /* The key of the row under the cursor. It is 0 until the user moves the cursor, which until
     * then stays on the pane's default row. */
    uint64_t key;
    int index;
    int scroll;
};

/* Names a wait in a way that outlasts views and profiles. */
struct stall_choice {
    uint32_t tid;       /* 0 in a pool */
    uint64_t kind;      /* from explorer_stall_kind() */
    struct range range; /* empty if no stall is chosen */
    bool began_earlier; /* these two are as in struct stall */
    bool is_ongoing;
    struct range chosen; /* the window's chosen range for it; once that changes, the choice ends */
};

struct explorer;
typedef int listing_callback(struct explorer *explorer, const struct listing *listing);

/* The data that the UI shows. The caller keeps it up to date, and owns everything in it. */
struct explorer_data {
    const struct profile *samples;      /* for the panes */
    const struct profile *span_samples; /* for the timeline bar: the same, or a coarser profile */
    const struct profile *totals;       /* history's totals, for a long span; may be NULL */
    const struct filters *given;        /* the filters from the command line */
    const struct source_places *source_places;
    const char *origin;
    const char *view_path; /* the view file, where the user's filters are saved */
    const char *problem;   /* why the data is incomplete, or NULL */
    bool is_loading;
    /* Reads the source code of `function`, an id in the explorer's view. Passes the listing to
     * `callback`, and returns the callback's result. The UI itself opens no files. */
    int (*read_source)(struct explorer *explorer, uint32_t function, listing_callback *callback);
};

struct explorer {
    struct explorer_data data;
    struct choices choices;
    struct canvas *canvas;
    struct range bounds; /* the time that the data is known to cover */

    /* These two flags tell explorer_update() to rebuild the fields that follow them. */
    bool views_are_stale;
    bool rows_are_stale;
    struct filters *filters;
    struct filters *no_filters;
    struct view *view;        /* covers the time range that the panes show */
    struct view *span_view;   /* covers the whole timeline bar; NULL if `view` already does */
    struct view *totals_view; /* NULL unless the bar shows totals */
    struct timeline *timeline;
    struct span_waits *span_waits; /* NULL while waits are off */
    struct wait_places *places;    /* made on demand, by wait-rows.c */
    GArray *consumers;             /* these two are made on demand, by busy.c */
    struct root_details *roots;
    GArray *rows;     /* struct row: the current pane's rows */
    int64_t whole_ns; /* the time that counts as 100% in those rows */

    enum pane pane;
    enum pane tab; /* the selected tab; differs from `pane` while a pane is open on top */
    struct cursor cursors[PANE_COUNT];
    uint64_t selected_function; /* the key of the function in the callers and source panes */
    struct stall_choice stall;  /* what the stall pane shows */
    bool is_inverted;
    bool sorts_by_total;
    GHashTable *opened; /* maps a tree node's key to whether it is open */
    GArray *zoom;       /* uint64_t: the keys from the root to the zoomed flame graph box */
    GString *search;
    bool is_typing;
    char *message; /* shown until the next key press */

    /* These record where things were last drawn, so that mouse clicks can be mapped to them. */
    struct area timeline_bar_area;
    struct area busy_area; /* without its heading */
    struct area rows_area;
    int tabs_y;
    int tab_ends[PANE_TAB_COUNT];
    int drag_x; /* where a drag on the timeline began, or -1 */
};

/* `chosen` holds the filters that were loaded from the view file. Takes ownership of it. */
struct explorer *explorer_new(struct canvas *canvas, struct explorer_data data,
                              struct filters *chosen, struct time_window window);
void explorer_free(struct explorer *explorer);
DEFINE_SCOPED(explorer, explorer_free)

/* Rebuilds stale views and rows. If the view cannot be built, it undoes the user's last change and
 * tries again. It fails only if the second try fails too. */
bool explorer_update(struct explorer *explorer, GError **error);

/* True if waits are turned on. History's may still be loading. */
bool explorer_has_waits(const struct explorer *explorer);

/* Returns a key for a stall's program and reason, which a pool keeps. */
uint64_t explorer_stall_kind(const struct view *view, const struct stall *stall);
/* Makes the time of one of `view`'s stalls the chosen range. */
void explorer_choose_stall(struct explorer *explorer, const struct view *view,
                           const struct stall *stall);

int explorer_tab_count(const struct explorer *explorer);

/* The function under the cursor becomes that of the callers and source panes. */
void explorer_show_pane(struct explorer *explorer, enum pane pane);
/* Saves the choices for undo, and returns them to be changed. */
struct choices *explorer_change_choices(struct explorer *explorer);

void explorer_show_message(struct explorer *explorer, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct row *explorer_row(const struct explorer *explorer, int index);
/* Returns the row under the cursor, or NULL if the pane has no ROW_ITEM. */
struct row *explorer_current(const struct explorer *explorer);
/* Puts the cursor on row `index`. If that is not a ROW_ITEM, it takes the nearest ROW_ITEM in
 * `direction` (-1 or 1), or else in the other direction. */
void explorer_move_to(struct explorer *explorer, int index, int direction);

/* True if `text` contains the search string, ignoring case. */
bool explorer_matches(const struct explorer *explorer, const char *text);

/* Returns the key of `function` as a child of the tree node with key `parent`. Pass 0 as `parent`
 * for the key of the function itself. The result is never 0. */
uint64_t explorer_key(uint64_t parent, const struct function *function);
