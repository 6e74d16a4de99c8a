/* One client's socket: requests in, records out, and never a wait. It is freed only from the event
 * loop, so no call here pulls it from under its caller. */
#pragma once

#include <systemd/sd-event.h>

#include "common/stream/framing.h"
#include "daemon/server/peer-fds.h"
#include "daemon/server/quota.h"
#include "proto/request.pb-c.h"

struct connection;

/* Whoever serves the connection at present. Any of these may be NULL. */
struct connection_handler {
    void (*on_request)(void *context, struct connection *connection, const Profd__Request *request);
    void (*on_drained)(void *context); /* all that waited has been sent */
    void (*on_closed)(void *context);  /* the connection is about to be freed */
    /* A first request came with the descriptor of a ring, which is closed afterwards. */
    bool (*on_ring)(void *context, const struct peer *peer, int fd, GError **error);
};

/* Takes `fd`, and the connection that was charged to `account`. It keeps itself in `all`. */
struct connection *connection_new(sd_event *loop, int fd, const struct peer *peer,
                                  struct account *account, struct blocking_pool *pool,
                                  GHashTable *all);
void connection_free(struct connection *connection);

/* If a descriptor has come in place of a first request, serves that at once, and frees the
 * connection. It calls no `on_request`, and nobody else holds such a connection. */
void connection_collect_ring(struct connection *connection);

void connection_set_handler(struct connection *connection, const struct connection_handler *handler,
                            void *context);
const struct peer *connection_peer(const struct connection *connection);
struct account *connection_account(const struct connection *connection);

void connection_send(struct connection *connection, const GByteArray *records);
size_t connection_waiting_bytes(const struct connection *connection);

/* Each closes the connection once all has been sent, after a last record unless that is NULL. */
void connection_finish(struct connection *connection, const Profd__Record *last);
void connection_fail(struct connection *connection, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Tells a peer that will not be served why, if its socket takes that at once. */
void connection_refuse(int fd, const char *message);
