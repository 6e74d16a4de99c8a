/* The stall pane: what the chosen thread waited in, and what the other threads did meanwhile. */
#pragma once

#include "client/tui/explorer.h"

/* Behaves like rows_make(). A row's time is the mean of its threads. */
int stall_rows_make(struct explorer *explorer);
