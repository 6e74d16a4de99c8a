/* A function's lines, or its instructions under their lines, each beside its heat. */
#pragma once

#include "client/analysis/listing.h"
#include "client/output/text/terminal.h"

void source_text_print(const struct terminal *terminal, const struct view *view,
                       const struct listing *listing);

/* A line of source as safe text, with its tabs expanded. The caller frees it. */
char *source_text_safe(const char *text);
