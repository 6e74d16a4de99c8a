/* Finds the processes that a FollowRequest chooses, and checks that the peer may follow them. */
#pragma once

#include "daemon/server/follow-target.h"
#include "proto/request.pb-c.h"

/* Call recorder_read_rings() first, so that the process table is current. If the request asks for a
 * Choice, this appends that record to `records`, even when it fails. */
struct follow_target *follow_request_resolve(const struct recorder *recorder,
                                             const struct peer *peer,
                                             const Profd__FollowRequest *request,
                                             GByteArray *records, GError **error);
