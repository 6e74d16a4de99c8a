/* Gives each colour of --highlight a terminal style, and a symbol for terminals without colour. */
#pragma once

#include "client/filter/pattern.h"
#include "client/output/text/terminal.h"

static inline enum style highlight_style(enum colour colour)
{
    static const enum style styles[COLOUR_COUNT] = {
        STYLE_PLAIN, STYLE_CYAN, STYLE_YELLOW, STYLE_GREEN, STYLE_RED, STYLE_MAGENTA, STYLE_BLUE,
    };
    return styles[colour];
}

/* Returns a symbol that is one column wide, or a space for COLOUR_NONE. */
static inline const char *highlight_mark(const struct terminal *terminal, enum colour colour)
{
    static const char *const shapes[COLOUR_COUNT] = {" ", "●", "◆", "▲", "■", "▼", "○"};
    static const char *const signs[COLOUR_COUNT] = {" ", "*", "@", "^", "=", "&", "~"};
    return (terminal->unicode ? shapes : signs)[colour];
}
