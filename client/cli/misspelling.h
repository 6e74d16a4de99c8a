/* Finds a filter that names a process, thread, unit, container, cgroup or region which does not
 * exist, while one with nearly that name does. */
#pragma once

#include "client/model/view.h"

/* Prints a warning for it. For a view of history, give `socket_path`: the reply has only what the
 * filters chose, so the other names are asked for. Otherwise give NULL. */
void misspelling_warn(const struct view *view, const char *origin, const char *socket_path);
