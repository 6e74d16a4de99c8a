/* Finds programs whose libprofd calls never reached the daemon. Without a warning, the user would
 * conclude that they made no marks or regions. */
#pragma once

#include "client/model/view.h"

/* Returns the selected processes that ran with libprofd loaded and never reached the daemon. The
 * array has one `const struct process_entry *` for each, which the profile owns. */
GPtrArray *libprofd_warning_find_processes(const struct view *view);
