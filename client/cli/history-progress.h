/* Reads history with a progress bar, which appears on a terminal once a reply has taken a second.
 */
#pragma once

#include "client/cli/options.h"
#include "client/connection/history.h"

/* As history_fetch_all(). */
void history_progress_fetch(const struct options *options, struct history_job *jobs, size_t count);
