/* Answers a StatusRequest. */
#pragma once

#include "daemon/history/store.h"
#include "daemon/pipeline/recorder.h"
#include "daemon/server/connection.h"

struct daemon_facts {
    const char *state_dir; /* NULL when history is in memory */
    int64_t retention_ns;
    int64_t detail_retention_ns;
    int64_t started_ns;   /* from boot */
    uint32_t connections; /* how many are open */
};

/* Takes over the connection. The reply waits for the store to check the state directory, but only
 * briefly if the disk does not answer. */
void status_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                        struct connection *connection, const struct daemon_facts *facts);
