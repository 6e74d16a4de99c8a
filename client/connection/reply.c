#include "client/connection/reply.h"

/* Reads Records until *reached, which is a field of `profile`, becomes true. */
static bool read_until(const bool *reached, struct connection *connection, int interrupt_fd,
                       struct profile *profile, GError **error)
{
    while (!*reached) {
        const Profd__Record *record = connection_await(connection, interrupt_fd, error);
        if (!record || !profile_add_record(profile, record, error))
            return false;
    }
    return true;
}

bool reply_begin(struct connection *connection, int interrupt_fd, struct profile *profile,
                 GError **error)
{
    return read_until(&profile->started, connection, interrupt_fd, profile, error);
}

bool reply_catch_up(struct connection *connection, struct profile *profile, GError **error)
{
    while (!profile->ended) {
        GError *failure = NULL;
        const Profd__Record *record = connection_next(connection, &failure);
        if (failure) {
            g_propagate_error(error, failure);
            return false;
        }
        if (!record)
            break;
        if (!profile_add_record(profile, record, error))
            return false;
    }
    return true;
}

bool reply_finish(struct connection *connection, int interrupt_fd, struct profile *profile,
                  GError **error)
{
    return read_until(&profile->ended, connection, interrupt_fd, profile, error);
}
