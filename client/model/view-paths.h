/* For view.c alone: the call tree of a view's stacks. */
#pragma once

#include "client/model/view.h"

void view_paths_init(struct view *view);
void view_paths_clear(struct view *view);
/* Gives each stack its path, and adds up the times. Fails past VIEW_MAX_PATHS. */
bool view_paths_build(struct view *view, GError **error);

/* The functions that stand for the steps of a path that are not code. */
uint32_t view_process_function(const struct view *view, uint32_t process_name);
uint32_t view_incomplete_function(const struct view *view);
uint32_t view_off_cpu_function(const struct view *view);
