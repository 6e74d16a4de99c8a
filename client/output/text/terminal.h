/* Detects what the terminal supports, and prints styled and wrapped text. Parameters named `safe`
 * must come from escape_for_terminal(), or be constants. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct terminal {
    FILE *file;
    int columns;      /* from COLUMNS or the terminal; 0 for unlimited, as in a pipe */
    bool interactive; /* the terminal can redraw a line, so progress may be shown */
    bool colour;
    bool unicode;
};

struct terminal terminal_of(FILE *file);

/* Returns the number of columns that the text occupies. */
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
    /* These are the colours of --highlight. */
    STYLE_CYAN,
    STYLE_YELLOW,
    STYLE_GREEN,
    STYLE_RED,
    STYLE_MAGENTA,
    STYLE_BLUE,
};

/* Appends the text to `out`, in `style` if the terminal has colour. */
void terminal_append(const struct terminal *terminal, GString *out, enum style style,
                     const char *safe);

/* Prints the text and a newline, wrapped between words to fit. Later lines start with `indent`
 * spaces. */
void terminal_print_wrapped(const struct terminal *terminal, enum style style, int indent,
                            const char *safe);
