#include "client/connection/history.h"

#include <string.h>

#include "client/connection/interrupts.h"
#include "client/connection/reply.h"

/* A container gets its host name a moment after it starts, and the daemon cannot know which it will
 * be. So this also asks for containers without one, which the view then keeps or drops. Returns the
 * message's new array. */
static ProtobufCBinaryData *add_unnamed_containers(Profd__Selection *message)
{
    ProtobufCBinaryData *patterns = g_new0(ProtobufCBinaryData, message->n_containers + 1);
    memcpy(patterns, message->containers, message->n_containers++ * sizeof *patterns);
    return message->containers = patterns;
}

struct connection *history_ask(const char *socket_path, struct history_request request,
                               GError **error)
{
    g_autofree Profd__Selection *selected =
        request.selection ? selection_to_message(request.selection) : NULL;
    /* Totals are merged by the daemon, so no view could drop them. */
    g_autofree ProtobufCBinaryData *containers = NULL;
    if (selected && selected->n_containers && request.detail != DETAIL_TOTALS)
        containers = add_unnamed_containers(selected);
    Profd__HistoryRequest history = PROFD__HISTORY_REQUEST__INIT;
    history.since_ns = request.since_ns;
    history.until_ns = request.until_ns;
    history.selection = selected;
    history.outline = request.detail != DETAIL_SAMPLES;
    history.totals_only = request.detail == DETAIL_TOTALS;
    history.totals_key = (Profd__TotalsKey)request.totals_key;
    history.wall = request.wall;
    history.waits_only = request.waits_only;
    history.enough_samples = request.enough_samples;
    history.enough_regions = request.enough_regions;
    history.exact = request.exact;
    history.no_lifecycle = request.no_lifecycle;
    history.no_regions = request.no_regions;
    history.no_totals = request.no_totals;
    history.pools_processes = request.pools_processes;
    history.progress = request.progress;
    Profd__Request message = PROFD__REQUEST__INIT;
    message.kind_case = PROFD__REQUEST__KIND_HISTORY;
    message.history = &history;
    return connection_ask(socket_path, &message, error);
}

struct profile *history_fetch(const char *socket_path, struct history_request request,
                              GError **error)
{
    scoped(connection) connection = history_ask(socket_path, request, error);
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
