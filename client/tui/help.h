/* The screen that lists the keys. */
#pragma once

#include "client/tui/canvas.h"

/* An entry whose `key` is NULL is a heading. */
struct key_help {
    const char *key;
    const char *meaning;
};

/* Leaves the first and the last line alone. */
void help_draw(struct canvas *canvas);
