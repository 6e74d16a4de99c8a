/* What a terminal can show, and how to keep a profiled program's names from driving it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct terminal {
    FILE *file;
    int columns;      /* COLUMNS, else the terminal's; 0 when there is no edge, as in a pipe */
    bool interactive; /* a terminal that can redraw a line: progress may be shown */
    bool colour;
    bool unicode;
};

struct terminal terminal_of(FILE *file);

/* Valid UTF-8 in which control characters, direction overrides and invalid bytes are spelled out,
 * as "\x1b". The caller frees it. */
char *terminal_safe(const char *text);

/* How many columns safe text takes. */
int terminal_width(const char *safe);
