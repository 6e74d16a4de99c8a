/* Decides what a FollowRequest is about, and whether the peer may have it. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/query/peer.h"
#include "proto/request.pb-c.h"

/* Leaves `target->pid` 0 for all processes. The rings have just been read. */
bool follow_target_find(const struct recorder *recorder, const struct peer *peer,
                        const Profd__FollowRequest *request, struct followed_process *target,
                        GError **error);
