/* Answers a HistoryRequest. The query runs in the store's tasks, off the event loop, one step at a
 * time. This file starts each step when the peer has read enough and the user's quota allows. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

/* Takes over the connection. The reply is freed by a task of the store, after the connection
 * closes. */
void history_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                         struct connection *connection, const Profd__HistoryRequest *request);
