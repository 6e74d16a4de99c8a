/* For view.c alone: the call tree of a view's stacks. */
#pragma once

#include "client/model/view.h"

/* How many turns of a loop it takes for a fetch from memory to arrive. */
#define PREFETCH_TURNS 8

void view_paths_init(struct view *view);
void view_paths_clear(struct view *view);
/* Gives each stack its path, and adds up the times. Fails past VIEW_MAX_PATHS. */
bool view_paths_build(struct view *view, GError **error);

/* The functions that stand for the steps of a path that are not code. */
uint32_t view_process_label(const struct view *view, const struct view_stack *stack);
uint32_t view_incomplete_label(const struct view *view);
uint32_t view_off_cpu_label(const struct view *view);
