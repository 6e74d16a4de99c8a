#include "client/push/history-reader.h"

#include "client/connection/history.h"
#include "client/connection/reply.h"
#include "common/clock.h"

/* The daemon delays a reply by up to 5 s while samples in its range wait to be unwound or
 * symbolized. So a reply that begins sooner than this is complete. */
#define COMPLETE_WITHIN_NS (4500 * NS_PER_MS)

struct profile *history_reader_fetch(const struct push_settings *settings, struct range range,
                                     int interrupt_fd, bool *is_complete, GError **error)
{
    int64_t asked_ns = clock_boot_ns();
    struct history_request request = {
        .since_ns = range.since_ns,
        .until_ns = range.until_ns,
        .selection = settings->filters->selection,
        .enough_samples = HISTORY_FINEST,
    };
    scoped(connection) connection = history_ask(settings->socket, request, error);
    scoped(profile) profile = profile_new();
    if (!connection || !reply_begin(connection, interrupt_fd, profile, error))
        return NULL;
    *is_complete = clock_boot_ns() - asked_ns < COMPLETE_WITHIN_NS;
    if (!reply_finish(connection, interrupt_fd, profile, error))
        return NULL;
    return g_steal_pointer(&profile);
}

bool history_reader_find_start(const struct push_settings *settings, int interrupt_fd,
                               int64_t *since_ns, GError **error)
{
    Profd__StatusRequest status = PROFD__STATUS_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_STATUS;
    request.status = &status;
    scoped(connection) connection = connection_ask(settings->socket, &request, error);
    const Profd__Record *record =
        connection ? connection_await(connection, interrupt_fd, error) : NULL;
    if (!record)
        return false;
    bool is_status = record->kind_case == PROFD__RECORD__KIND_STATUS;
    *since_ns = is_status ? record->status->history_since_ns : 0;
    return true;
}
