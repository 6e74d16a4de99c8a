/* Prints a function's source lines, and optionally its instructions, each with its time. */
#pragma once

#include "client/analysis/listing.h"
#include "client/output/text/terminal.h"

void source_text_print(const struct terminal *terminal, const struct view *view,
                       const struct listing *listing);

/* Returns a source line, escaped and with its tabs expanded. The caller frees it. */
char *source_text_safe(const char *text);
