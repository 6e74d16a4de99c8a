/*
 * Filters as a key file that people edit. Under "[view]", each line is "KEY = VALUE", where KEY is
 * a filter's flag without its dashes; a key repeats as its flag does. GKeyFile would keep only the
 * last of those, and would split a path of calls at its semicolons. profctl(1) has the format.
 */
#pragma once

#include "client/filter/filters.h"

#define VIEW_FILE_MAX_BYTES (1 << 20)

/* Adds the file's filters to `filters`. An error is ERROR_FAILED, and names the line. */
bool view_file_parse(struct filters *filters, const char *text, size_t size, int64_t now_ns,
                     GError **error);

/* The caller frees it. */
char *view_file_format(const struct filters *filters);
