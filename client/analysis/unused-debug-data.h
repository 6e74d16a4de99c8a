/* Finds files whose debug data exists but was of no use, which their users would not guess. */
#pragma once

#include "client/model/view.h"

/* The base names of such files in the view's stacks, each once. They live as long as the view. */
GPtrArray *unused_debug_data_find(const struct view *view, enum debug_info reason);
