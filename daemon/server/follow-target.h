/* Finds the process that a FollowRequest names, and checks that the peer may follow it. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/peer.h"
#include "proto/request.pb-c.h"

/* A `target->pid` of 0 means all processes. Call recorder_read_rings() first, so that the process
 * table is current. */
bool follow_target_find(const struct recorder *recorder, const struct peer *peer,
                        const Profd__FollowRequest *request, struct followed_process *target,
                        GError **error);
