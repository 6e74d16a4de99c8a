/* Turns functions that the user picked on a screen into patterns. spellCalls() in
 * output/html/page/patterns.js does the same for the HTML report. */
#pragma once

#include "client/model/view.h"

/*
 * Returns the patterns that together match a chain of calls. `functions` holds the view's function
 * ids (uint32_t), outermost first. Wildcards in names are escaped. A process is left out if no
 * pattern can hold its name, so the result may be empty. The caller frees it with g_strfreev().
 */
char **pattern_spell_calls(const struct view *view, const GArray *functions);
