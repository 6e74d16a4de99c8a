/* What a terminal can show, and how to keep a profiled program's names from driving it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct terminal {
    FILE *file;
    int columns;      /* COLUMNS, else the terminal's; 0 when there is no edge, as in a pipe */
    bool interactive; /* a terminal that can redraw a line: progress may be shown */
    bool colour;
    bool unicode;
};

struct terminal terminal_of(FILE *file);

/* How many columns safe text takes. */
int terminal_width(const char *safe);
int terminal_character_width(uint32_t character);

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_KERNEL,
    STYLE_WAITING,
    STYLE_COOL,
    STYLE_WARM,
    STYLE_HOT,
    /* Highlights. */
    STYLE_CYAN,
    STYLE_YELLOW,
    STYLE_GREEN,
    STYLE_RED,
    STYLE_MAGENTA,
    STYLE_BLUE,
};

/* Appends safe text, in that style when the terminal has colour. */
void terminal_append(const struct terminal *terminal, GString *out, enum style style,
                     const char *safe);

/* Prints safe text and a newline, broken between words to fit. Later lines start with `indent`
 * spaces. */
void terminal_print_wrapped(const struct terminal *terminal, enum style style, int indent,
                            const char *safe);
