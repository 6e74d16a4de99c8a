#include "client/tui/help.h"

#define HELP_COLUMN_WIDTH 39
#define HELP_KEY_WIDTH 9

static void draw_column(struct canvas *canvas, int x, const struct key_help *lines)
{
    for (int y = 2; lines->meaning && y < canvas->height - 1; lines++, y++) {
        if (lines->key) {
            canvas_put(canvas, y, x + 1, INK_ACCENT, lines->key);
            canvas_put(canvas, y, x + 1 + HELP_KEY_WIDTH, INK_PLAIN, lines->meaning);
        } else {
            canvas_put(canvas, y, x, INK_STRONG, lines->meaning);
        }
    }
}

void help_draw(struct canvas *canvas)
{
    const struct key_help left[] = {
        {NULL, "Look"},
        {"1-6 Tab", "choose a pane"},
        {"arrows", "move, open, close; j k too"},
        {"Enter", "open, zoom or go there"},
        {"e", "open the heaviest path"},
        {"s", "this function's source"},
        {"i", "invert tree and flame graph"},
        {"o", "order by self or by total"},
        {"/ n N", "search; next, previous"},
        {"Esc", "end search, zoom or range"},
        {NULL, ""},
        {NULL, "Who is busy"},
        {"w", "list them, and pick one"},
        {"b B", "next, previous grouping"},
        {NULL, ""},
        {NULL, "Waits"},
        {"W", "turn them on, off"},
        {"6", "rank the places that waited"},
        {"l L", "next, previous long stall"},
        {"I", "show, hide idle waits"},
        {"R", "only this row's reason"},
        {NULL, NULL},
    };
    const struct key_help right[] = {
        {NULL, "Filter"},
        {"f F", "focus on path, on function"},
        {"h H", "hide path, function"},
        {"c C", "colour path, function"},
        {"z Z", "collapse path, function"},
        {"d D", "skip this call, function"},
        {"r", "show or fold the runtime"},
        {"t", "pick threads"},
        {"v", "list filters and caveats"},
        {"x", "remove all filters"},
        {"u", "undo"},
        {NULL, ""},
        {NULL, "Time"},
        {"[ ]", "choose a range, and move it"},
        {"{ }", "make it shorter, longer"},
        {"drag", "choose it with the mouse"},
        {"+ -", "zoom in, out into history"},
        {"< >", "earlier, later"},
        {"p", "pause, or return to now"},
        {canvas_glyph(canvas, "▲ ! ░", "^ ! ?"), "a mark, a loss, no data"},
        {NULL, NULL},
    };
    draw_column(canvas, 1, left);
    draw_column(canvas, 1 + HELP_COLUMN_WIDTH, right);
}
