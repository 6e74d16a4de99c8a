/* Says why code lacks lines or inlined functions, and what the user can do. */
#pragma once

#include "client/model/view.h"

/* Returns a phrase, or NULL for DEBUG_INFO_PRESENT and DEBUG_INFO_ABSENT. */
const char *debug_info_reason(enum debug_info reason);

/* Returns a line, not escaped, about the view's modules that have this reason. Returns NULL if none
 * has, or if the reason has no phrase. The caller frees it. */
char *debug_info_reason_describe(const struct view *view, enum debug_info reason);
