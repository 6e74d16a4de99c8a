/* Finds programs whose calls to libprofd went nowhere, so that their silence is not believed. */
#pragma once

#include "client/model/view.h"

/* The processes in the view that ran with libprofd loaded and never reached the daemon: one
 * `const struct process_entry *` of the profile's for each. */
GPtrArray *libprofd_warning_find_processes(const struct view *view);
