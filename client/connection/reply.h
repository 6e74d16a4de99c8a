/* Reads a reply's stream of samples into a profile. After an error, the profile keeps all that
 * arrived before it. */
#pragma once

#include "client/connection/connection.h"
#include "client/model/profile.h"

/* Waits for the reply's first record, the Header. `interrupt_fd` is as for connection_await(). */
bool reply_begin(struct connection *connection, int interrupt_fd, struct profile *profile,
                 GError **error);

/* Reads the Records that have arrived, without waiting. */
bool reply_catch_up(struct connection *connection, struct profile *profile, GError **error);

/* Reads the rest of the reply, and waits until its final record has arrived. */
bool reply_finish(struct connection *connection, int interrupt_fd, struct profile *profile,
                  GError **error);
