/* Draws the whole screen, from the title down to the line of key hints. */
#pragma once

#include "client/tui/explorer.h"

/* The explorer must be up to date. */
void screen_draw(struct explorer *explorer);

/* Replaces only the last line, while the explorer cannot be brought up to date. */
void screen_draw_progress(struct canvas *canvas, const char *text);
