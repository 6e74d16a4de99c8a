/* Wraps ncurses as a grid of cells. All of the UI's text is drawn here, where it is escaped and
 * clipped. */
#pragma once

#include "client/filter/pattern.h"
#include "client/output/text/terminal.h"
#include "common/wait-reason.h"

/* An ink is a named style: a colour and attributes. Each ink has three forms, for terminals with
 * 256 colours, eight colours and no colour. */
enum ink {
    INK_PLAIN,
    INK_STRONG,
    INK_FAINT,
    INK_ACCENT,
    INK_WARNING,
    INK_SCRIPT,
    INK_KERNEL,
    INK_WAITING,
    INK_COOL,
    INK_WARM,
    INK_HOT,
    INK_MATCH,
    INK_TAB,
    INK_LIVE,
    INK_HIGHLIGHT, /* starts a series: one ink for each highlight colour */

    /* The remaining inks are for the flame graph's boxes, and have their own background. */
    INK_BOX_HIGHLIGHT = INK_HIGHLIGHT + COLOUR_COUNT - 1,
    INK_BOX_FLAME = INK_BOX_HIGHLIGHT + COLOUR_COUNT - 1,
    INK_BOX_SCRIPT = INK_BOX_FLAME + 6,
    INK_BOX_KERNEL = INK_BOX_SCRIPT + 2,
    INK_BOX_WAITING,
    INK_BOX_QUIET,
    INK_BOX_CURSOR,
    INK_COUNT,
};
#define INK_FLAME_SHADES (INK_BOX_SCRIPT - INK_BOX_FLAME)
#define INK_SCRIPT_SHADES (INK_BOX_KERNEL - INK_BOX_SCRIPT)

/* The background for inks that have none of their own. */
enum background {
    BACKGROUND_NONE,
    BACKGROUND_BAR,
    BACKGROUND_CURSOR,
};

struct canvas {
    struct terminal terminal;
    int width;
    int height;
    enum background background; /* applies to whatever is drawn next */

    /* private */
    struct screen *screen;
};

struct area {
    int top;
    int height;
};

/* Fails, and suggests other verbs, unless standard input and output are an interactive terminal. */
bool canvas_check(GError **error);

/* Takes over the terminal. The terminal is restored when the canvas is freed, and on a fatal
 * signal. */
struct canvas *canvas_open(GError **error);
void canvas_free(struct canvas *canvas);
DEFINE_SCOPED(canvas, canvas_free)

/* Updates `width` and `height` from the terminal. */
void canvas_measure(struct canvas *canvas);
void canvas_clear(struct canvas *canvas);
void canvas_show(struct canvas *canvas);

/* These functions escape the text, draw it up to the screen's edge, and return the column after
 * it. */
int canvas_put(struct canvas *canvas, int y, int x, enum ink ink, const char *text);
int canvas_print(struct canvas *canvas, int y, int x, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
/* Draws a function's name, shortened to `width` by shorten_function(). */
int canvas_put_name(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *name);
/* Draws a label or other text, shortened to `width` by shorten_text(). */
int canvas_put_label(struct canvas *canvas, int y, int x, int width, enum ink ink,
                     const char *text);
/* Draws as much of the start of the text as fits in `width`, with an ellipsis if it is cut. */
int canvas_put_start(struct canvas *canvas, int y, int x, int width, enum ink ink,
                     const char *text);
void canvas_fill(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *glyph);

/* Returns `unicode` if the terminal supports it, and otherwise `ascii`. */
const char *canvas_glyph(const struct canvas *canvas, const char *unicode, const char *ascii);

enum ink ink_of_colour(enum colour colour);
enum ink ink_of_reason(enum wait_reason reason);
enum ink ink_of_function(const struct function *function);
