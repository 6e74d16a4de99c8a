/* Serves FollowRequests: raises the rate of the processes asked for, and streams their samples. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

struct followers *followers_new(sd_event *loop, struct recorder *recorder);
/* Their connections have been closed. */
void followers_free(struct followers *followers);

/* Takes over the connection. */
void followers_add(struct followers *followers, struct connection *connection,
                   const Profd__FollowRequest *request);
