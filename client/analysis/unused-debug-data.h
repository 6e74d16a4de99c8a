/* Finds modules whose debug information exists but could not be used, so that the user can be told
 * why lines are missing. */
#pragma once

#include "client/model/view.h"

/* Returns the base name of each module in the view's stacks whose debug information has the state
 * `reason`. The names live as long as the view. */
GPtrArray *unused_debug_data_find(const struct view *view, enum debug_info reason);
