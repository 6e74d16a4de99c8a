#include "client/connection/history.h"

#include "client/connection/interrupts.h"
#include "client/connection/reply.h"

struct connection *history_ask(const char *socket_path, int64_t since_ns, int64_t until_ns,
                               const struct selection *selection, enum detail detail,
                               enum totals_key totals_key, GError **error)
{
    g_autofree Profd__Selection *selected = selection ? selection_to_message(selection) : NULL;
    Profd__HistoryRequest history = PROFD__HISTORY_REQUEST__INIT;
    history.since_ns = since_ns;
    history.until_ns = until_ns;
    history.selection = selected;
    history.outline = detail != DETAIL_SAMPLES;
    history.totals_only = detail == DETAIL_TOTALS;
    history.totals_key = (Profd__TotalsKey)totals_key;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_HISTORY;
    request.history = &history;
    return connection_ask(socket_path, &request, error);
}

struct profile *history_fetch(const char *socket_path, int64_t since_ns, int64_t until_ns,
                              const struct selection *selection, enum detail detail,
                              enum totals_key totals_key, GError **error)
{
    scoped(connection) connection =
        history_ask(socket_path, since_ns, until_ns, selection, detail, totals_key, error);
    if (!connection)
        return NULL;

    scoped(interrupts) interrupts = interrupts_catch(error);
    scoped(profile) profile = profile_new();
    if (!interrupts || !reply_begin(connection, interrupts->fd, profile, error))
        return NULL;
    profile->extent = EXTENT_STRETCH;
    reply_finish(connection, interrupts->fd, profile, error);
    return g_steal_pointer(&profile);
}
