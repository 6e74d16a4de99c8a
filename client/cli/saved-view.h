/* Loads and saves the filters of --view and --save-view. */
#pragma once

#include "client/filter/filters.h"

bool saved_view_load(struct filters *filters, const char *path, GError **error);
/* On success, it also prints a note on standard error. */
bool saved_view_save(const struct filters *filters, const char *path, GError **error);
