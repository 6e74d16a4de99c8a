/* Takes a reply that is a stream of samples into a profile, which keeps what came before an error.
 */
#pragma once

#include "client/connection/connection.h"
#include "client/model/profile.h"

/* Waits for the Header. `interrupt_fd` is as for connection_await(). */
bool reply_begin(struct connection *connection, int interrupt_fd, struct profile *profile,
                 GError **error);

/* Takes in what has arrived, without waiting. */
bool reply_catch_up(struct connection *connection, struct profile *profile, GError **error);

/* Waits for the End. */
bool reply_finish(struct connection *connection, int interrupt_fd, struct profile *profile,
                  GError **error);
