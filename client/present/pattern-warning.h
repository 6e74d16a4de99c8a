/* Says why a pattern has no effect, and what the user may have meant. */
#pragma once

#include "client/model/view.h"

#define FOLDED_CODE \
    "the runtime's own code, which is folded around its program's frames: --show-runtime shows it"

/* Returns the warning for one of the view's patterns, or NULL if it needs none. `origin` names the
 * profile. The caller frees the warning, and escapes it. */
char *pattern_warning(const struct view *view, guint index, const char *origin);
