/*
 * Reads and writes view files, which store filters as editable text. Under "[view]", each line is
 * "KEY = VALUE", where KEY is a filter's flag without its dashes. A key may repeat, as the flag
 * may. GKeyFile is not used, because it keeps only the last value of a key and splits values at
 * semicolons. profctl(1) documents the format.
 */
#pragma once

#include "client/filter/filters.h"

#define VIEW_FILE_MAX_BYTES (1 << 20)

/* Adds the file's filters to `filters`. Fails with ERROR_FAILED and the number of the bad line. */
bool view_file_parse(struct filters *filters, const char *text, size_t size, int64_t now_ns,
                     GError **error);

/* Returns the text of a view file. The caller frees the text. */
char *view_file_format(const struct filters *filters);
