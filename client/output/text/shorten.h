/* Shortens names to a width, dropping the least informative parts first. Results are escaped, and
 * the caller frees them. */
#pragma once

#include "client/filter/function.h"
#include "client/output/text/terminal.h"

/* Drops template arguments from the innermost outwards, then leading scopes, and then the middle of
 * the name. A parameter list loses its middle. */
char *shorten_function(const struct terminal *terminal, const char *name, int width);

/* Applies shorten_function() to function_shown_name(). */
char *shorten_label(const struct terminal *terminal, const struct function *function, int width);

/* Returns the end of a dotted name, such as "price(int)" of "com.shop.Order.price(int)", or else
 * the whole name. The result points into `name`, and is not escaped. */
const char *shorten_to_method(const char *name);

/* Drops the middle of the text. */
char *shorten_text(const struct terminal *terminal, const char *text, int width);

/* Returns the ellipsis that replaces a dropped part. */
const char *shorten_ellipsis(const struct terminal *terminal);
