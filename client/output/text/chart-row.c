#include "client/output/text/chart-row.h"

struct cell {
    char *text; /* NULL if the cell is free; "" if a label to its left covers it */
    enum style style;
};

struct chart_row {
    const struct terminal *terminal;
    int width;
    int used; /* the column after the rightmost label */
    struct cell *cells;
};

struct chart_row *chart_row_new(const struct terminal *terminal, int width)
{
    struct chart_row *row = g_new(struct chart_row, 1);
    *row = (struct chart_row){terminal, width, 0, g_new0(struct cell, width)};
    return row;
}

void chart_row_free(struct chart_row *row)
{
    for (int i = 0; i < row->width; i++)
        g_free(row->cells[i].text);
    g_free(row->cells);
    g_free(row);
}

int chart_row_room(const struct chart_row *row, int column)
{
    int end = column;
    while (end >= 0 && end < row->width && !row->cells[end].text)
        end++;
    return end - column;
}

bool chart_row_put(struct chart_row *row, int column, enum style style, const char *safe)
{
    int width = terminal_width(safe);
    if (!width || width > chart_row_room(row, column))
        return false;
    for (int i = 0; i < width; i++)
        row->cells[column + i] = (struct cell){g_strdup(i ? "" : safe), style};
    row->used = MAX(row->used, column + width);
    return true;
}

bool chart_row_is_empty(const struct chart_row *row)
{
    return !row->used;
}

void chart_row_print(const struct chart_row *row, const char *margin)
{
    g_autoptr(GString) line = g_string_new(margin);
    g_autoptr(GString) run = g_string_new(NULL);
    for (int i = 0; i < row->used; i++) {
        g_string_append(run, row->cells[i].text ?: " ");
        if (i + 1 == row->used || row->cells[i + 1].style != row->cells[i].style) {
            terminal_append(row->terminal, line, row->cells[i].style, run->str);
            g_string_truncate(run, 0);
        }
    }
    fprintf(row->terminal->file, "%s\n", g_strchomp(line->str));
}
