/* Requests that change what is recorded: a mark, and suspending and resuming the whole machine. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

/* Each answers with a Done or a Failure, and finishes the connection. */
void steering_mark(struct connection *connection, struct recorder *recorder,
                   const Profd__MarkRequest *request);
void steering_set_suspended(struct connection *connection, struct recorder *recorder,
                            bool suspended);
