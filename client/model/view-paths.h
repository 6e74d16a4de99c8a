/* Private to view.c: builds the call tree from a view's stacks. */
#pragma once

#include "client/model/view.h"

void view_paths_init(struct view *view);
void view_paths_clear(struct view *view);
/* Sets each stack's `path`, and sums the times. Fails beyond VIEW_MAX_PATHS. */
bool view_paths_build(struct view *view, GError **error);

/* These return the ids of the pseudo-functions. `group` is a dictionary string id. */
uint32_t view_group_function(const struct view *view, uint32_t group);
uint32_t view_incomplete_function(const struct view *view);
uint32_t view_off_cpu_function(const struct view *view);
