/* The whole screen, from the title down to the line of keys. */
#pragma once

#include "client/tui/explorer.h"

/* The explorer must be up to date. */
void screen_draw(struct explorer *explorer);
