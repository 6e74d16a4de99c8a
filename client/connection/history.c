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

struct fetch {
    struct history_job *jobs;
    struct connection **connections; /* NULL for a job that has ended */
    size_t count;
    size_t running;
    struct history_listener listener;
};

static void begin_job(struct fetch *fetch, size_t index, const char *socket_path)
{
    struct history_job *job = &fetch->jobs[index];
    job->profile = profile_new();
    job->profile->merger = g_steal_pointer(&job->merger);
    job->profile->is_exact = job->request.exact;
    job->request.progress = true; /* it also keeps a slow reply from seeming silent */
    fetch->connections[index] = history_ask(socket_path, job->request, &job->error);
    fetch->running += fetch->connections[index] != NULL;
}

static void end_job(struct fetch *fetch, size_t index)
{
    g_clear_pointer(&fetch->connections[index], connection_free);
    fetch->jobs[index].part_read = 1;
    fetch->running--;
}

static void take_progress(const struct fetch *fetch, struct history_job *job,
                          const Profd__Progress *progress)
{
    job->part_read = MIN((double)progress->read_bytes / (double)MAX(progress->total_bytes, 1), 1);
    double sum = 0;
    for (size_t i = 0; i < fetch->count; i++)
        sum += fetch->jobs[i].part_read;
    if (fetch->listener.progress)
        fetch->listener.progress(fetch->listener.context, sum / (double)fetch->count);
}

/* Takes one record from each reply that has one, so that none of them starves. Returns false if
 * none had. */
static bool take_records(struct fetch *fetch)
{
    bool has_taken = false;
    for (size_t i = 0; i < fetch->count; i++) {
        struct history_job *job = &fetch->jobs[i];
        if (!fetch->connections[i])
            continue;
        const Profd__Record *record = connection_next(fetch->connections[i], &job->error);
        has_taken |= record || job->error;
        if (record && record->kind_case == PROFD__RECORD__KIND_PROGRESS)
            take_progress(fetch, job, record->progress);
        else if (record)
            profile_add_record(job->profile, record, &job->error);
        if (job->error || job->profile->ended)
            end_job(fetch, i);
    }
    return has_taken;
}

static void read_replies(struct fetch *fetch, GError **error)
{
    scoped(interrupts) interrupts = interrupts_catch(error);
    while (interrupts && fetch->running && connection_check_interrupt(interrupts->fd, error))
        if (!take_records(fetch) &&
            !connection_wait(fetch->connections, fetch->count, interrupts->fd, error))
            return;
}

void history_fetch_all(const char *socket_path, struct history_job *jobs, size_t count,
                       struct history_listener listener)
{
    g_autofree struct connection **connections = g_new0(struct connection *, count);
    struct fetch fetch = {jobs, connections, count, .listener = listener};
    for (size_t i = 0; i < count; i++)
        begin_job(&fetch, i, socket_path);
    g_autoptr(GError) error = NULL;
    read_replies(&fetch, &error);
    for (size_t i = 0; i < count; i++) {
        if (connections[i]) {
            jobs[i].error = g_error_copy(error);
            end_job(&fetch, i);
        }
        jobs[i].profile->extent = EXTENT_STRETCH;
        if (!jobs[i].profile->started)
            g_clear_pointer(&jobs[i].profile, profile_free);
    }
}

struct profile *history_fetch(const char *socket_path, struct history_request request,
                              GError **error)
{
    struct history_job job = {.request = request};
    history_fetch_all(socket_path, &job, 1, (struct history_listener){0});
    if (job.error)
        g_propagate_error(error, job.error);
    return job.profile;
}

bool history_fetch_more(const char *socket_path, struct history_request request,
                        struct profile *profile, GError **error)
{
    scoped(connection) connection = history_ask(socket_path, request, error);
    scoped(profile) header = profile_new();
    if (!connection || !reply_begin(connection, -1, header, error))
        return false;
    profile_continue(profile, header);
    return reply_finish(connection, -1, profile, error);
}
