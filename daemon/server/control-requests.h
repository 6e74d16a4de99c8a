/* Requests that change what is recorded: a mark, and suspending and resuming the whole machine. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

/* Both answer with a Done or a Failure, and finish the connection. */
void control_request_mark(struct connection *connection, struct recorder *recorder,
                          const Profd__MarkRequest *request);
void control_request_set_suspended(struct connection *connection, struct recorder *recorder,
                                   bool suspended);
