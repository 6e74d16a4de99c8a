/* Answers a StatusRequest. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

struct daemon_facts {
    const char *state_dir; /* NULL when history is in memory */
    int64_t retention_ns;
    int64_t started_ns; /* from boot */
    uint32_t connections;
};

void status_reply_send(struct connection *connection, struct recorder *recorder,
                       struct store *store, const struct daemon_facts *facts);
