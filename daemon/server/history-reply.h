/* Answers a HistoryRequest a chunk at a time, whenever the loop has nothing more urgent to do. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

/* Takes over the connection, and ends with it. */
void history_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                         struct connection *connection, const Profd__HistoryRequest *request);
