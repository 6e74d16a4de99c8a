/* --view and --save-view: filters from and to a file. */
#pragma once

#include "client/filter/filters.h"

bool saved_view_load(struct filters *filters, const char *path, GError **error);
/* Says on standard error that it did. */
bool saved_view_save(const struct filters *filters, const char *path, GError **error);
