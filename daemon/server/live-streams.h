/* Serves FollowRequests: raises the sampling rate of the requested processes, and streams their
 * samples. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

struct live_streams *live_streams_new(sd_event *loop, struct recorder *recorder);
/* Close the streams' connections first. */
void live_streams_free(struct live_streams *streams);

/* Takes over the connection. */
void live_streams_add(struct live_streams *streams, struct connection *connection,
                      const Profd__FollowRequest *request);
