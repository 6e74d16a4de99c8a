/* Draws the whole screen, from the title down to the line of key hints. */
#pragma once

#include "client/tui/explorer.h"

/* The explorer must be up to date. */
void screen_draw(struct explorer *explorer);
