/* Accepts clients, and hands each request to the reply that serves it. */
#pragma once

#include "daemon/pipeline/recorder.h"
#include "daemon/server/status-reply.h"

/* Borrows all its arguments. */
struct server *server_new(sd_event *loop, struct blocking_pool *pool, int listen_fd,
                          struct recorder *recorder, struct mark_clients *mark_clients,
                          struct store *store, const struct daemon_facts *facts, GError **error);
/* Disconnects every client. If history queries were open, blocks until they are freed. */
void server_free(struct server *server);
DEFINE_SCOPED(server, server_free)
