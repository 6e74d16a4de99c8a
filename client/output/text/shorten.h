/* Makes names fit, giving up what says least first. Results are safe text that the caller frees. */
#pragma once

#include "client/output/text/terminal.h"

/* Drops template arguments from the innermost out, then leading scopes, then the middle. Parameters
 * lose their middle. */
char *shorten_function(const struct terminal *terminal, const char *name, int width);

/* Drops the middle. */
char *shorten_text(const struct terminal *terminal, const char *text, int width);

/* What stands for the part that is dropped. */
const char *shorten_ellipsis(const struct terminal *terminal);
