/* One client's non-blocking socket: reads Requests, and buffers the Records to send. Only the event
 * loop's callbacks free a connection, so sending, finishing or failing never frees it under the
 * caller. */
#pragma once

#include <systemd/sd-event.h>

#include "common/stream/framing.h"
#include "daemon/server/peer-fds.h"
#include "daemon/server/quota.h"
#include "proto/request.pb-c.h"

struct connection;

/* The callbacks of the code that currently serves the connection. Any of them may be NULL. */
struct connection_handler {
    void (*on_request)(void *context, struct connection *connection, const Profd__Request *request);
    void (*on_drained)(void *context); /* the output buffer has become empty */
    void (*on_closed)(void *context);  /* the connection is about to be freed */
    /* The first request came with the descriptor of a libprofd ring. `fd` is closed after the
     * call. */
    bool (*on_ring)(void *context, const struct peer *peer, int fd, GError **error);
};

/* Takes ownership of `fd`. The caller has charged one connection to `account`, which
 * connection_free() refunds. The connection adds itself to the set `all`, and removes itself when
 * it is freed. */
struct connection *connection_new(sd_event *loop, int fd, const struct peer *peer,
                                  struct account *account, struct blocking_pool *pool,
                                  GHashTable *all);
void connection_free(struct connection *connection);

/* If the first request has arrived with a descriptor (a libprofd ring), serves it now and frees the
 * connection. Freeing is safe because this never calls `on_request`, so no reply refers to the
 * connection. */
void connection_collect_ring(struct connection *connection);

void connection_set_handler(struct connection *connection, const struct connection_handler *handler,
                            void *context);
const struct peer *connection_peer(const struct connection *connection);
struct account *connection_account(const struct connection *connection);

void connection_send(struct connection *connection, const GByteArray *records);
size_t connection_waiting_bytes(const struct connection *connection);

/* Both close the connection once all output is sent. `last` is a final Record to send, or NULL. */
void connection_finish(struct connection *connection, const Profd__Record *last);
void connection_fail(struct connection *connection, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sends a Failure to a peer that will not be served, unless the send would block. */
void connection_refuse(int fd, const char *message);
