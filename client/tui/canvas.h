/* The terminal as a grid of cells. All text passes through here, where it is made safe and clipped.
 */
#pragma once

#include "client/filter/pattern.h"
#include "client/output/text/terminal.h"

/* What a cell is drawn with. Each has a form for 256 colours, for eight, and for none. */
enum ink {
    INK_PLAIN,
    INK_STRONG,
    INK_FAINT,
    INK_ACCENT,
    INK_WARNING,
    INK_KERNEL,
    INK_WAITING,
    INK_COOL,
    INK_WARM,
    INK_HOT,
    INK_MATCH,
    INK_TAB,
    INK_LIVE,
    INK_HIGHLIGHT, /* one for each colour but COLOUR_NONE */

    /* Boxes, which have a background. */
    INK_BOX_HIGHLIGHT = INK_HIGHLIGHT + COLOUR_COUNT - 1,
    INK_BOX_FLAME = INK_BOX_HIGHLIGHT + COLOUR_COUNT - 1,
    INK_BOX_KERNEL = INK_BOX_FLAME + 6,
    INK_BOX_WAITING,
    INK_BOX_QUIET,
    INK_BOX_CURSOR,
    INK_COUNT,
};
#define INK_FLAME_SHADES (INK_BOX_KERNEL - INK_BOX_FLAME)

/* What lies behind an ink that has no background of its own. */
enum background {
    BACKGROUND_NONE,
    BACKGROUND_BAR,
    BACKGROUND_CURSOR,
};

struct canvas {
    struct terminal terminal;
    int width;
    int height;
    enum background background; /* for what is drawn next */

    /* private */
    struct screen *screen;
};

struct area {
    int top;
    int height;
};

/* Fails, with what to use instead, unless standard input and output are a capable terminal. */
bool canvas_check(GError **error);

/* Takes over the terminal. It is given back when the canvas is freed, and on a fatal signal. */
struct canvas *canvas_open(GError **error);
void canvas_free(struct canvas *canvas);
DEFINE_SCOPED(canvas, canvas_free)

/* Takes the terminal's present size. */
void canvas_measure(struct canvas *canvas);
void canvas_clear(struct canvas *canvas);
void canvas_show(struct canvas *canvas);

/* Each draws raw text, as far as the edge, and returns the column after it. */
int canvas_put(struct canvas *canvas, int y, int x, enum ink ink, const char *text);
int canvas_print(struct canvas *canvas, int y, int x, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
/* Shortens it to `width`, as suits a function's name. */
int canvas_put_name(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *name);
/* As much as fits in `width`, with an ellipsis if that is not all. */
int canvas_put_start(struct canvas *canvas, int y, int x, int width, enum ink ink,
                     const char *text);
void canvas_fill(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *glyph);

/* The one that the terminal can show. */
const char *canvas_glyph(const struct canvas *canvas, const char *unicode, const char *ascii);

enum ink ink_of_colour(enum colour colour);
enum ink ink_of_function(const struct function *function);
