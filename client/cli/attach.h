/* What `record` shares with `attach`, for `record --pid N` without a command. */
#pragma once

#include "client/cli/options.h"
#include "proto/request.pb-c.h"

/* Profiles the targets that `options` gives. A `duration_ns` of 0 means no limit. Returns the exit
 * status. */
int attach_run(const struct options *options, Profd__FollowRequest *follow, int64_t duration_ns);
