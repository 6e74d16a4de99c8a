#include "client/cli/recording-session.h"

#include <poll.h>

#include "client/cli/command.h"
#include "client/connection/reply.h"
#include "client/present/format.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/protocol.h"

#define REDRAW_NS (250 * NS_PER_MS)

static bool parse_frequency(const char *text, uint32_t *frequency_hz, GError **error)
{
    g_autofree char *number = g_strstrip(g_ascii_strdown(text, -1));
    if (g_str_has_suffix(number, "hz"))
        number[strlen(number) - strlen("hz")] = '\0';
    guint64 value;
    if (!g_ascii_string_to_unsigned(g_strchomp(number), 10, 1, FREQUENCY_MAX_HZ, &value, NULL))
        return error_set(error, ERROR_USAGE,
                         "--frequency takes a whole number from 1 to %d, not \"%s\"",
                         FREQUENCY_MAX_HZ, text);
    *frequency_hz = value;
    return true;
}

bool sampling_options_apply(const struct sampling_options *sampling, const struct filters *filters,
                            Profd__FollowRequest *follow, GError **error)
{
    follow->children = !sampling->no_children;
    follow->wall = filters->wall;
    follow->frequency_hz = FOLLOW_DEFAULT_HZ;
    return !sampling->frequency ||
           parse_frequency(sampling->frequency, &follow->frequency_hz, error);
}

static bool read_choice(struct targets *targets, struct connection *connection, int interrupt_fd,
                        struct profile *profile, GError **error)
{
    const Profd__Record *next = targets_read_choice(targets, connection, interrupt_fd, error);
    if (!next || !profile_add_record(profile, next, error))
        return false;
    g_autofree char *ended = targets_describe_ended(targets);
    if (ended)
        command_warn("%s", ended);
    g_autofree char *description = targets_describe(targets);
    if (description)
        command_note("%s", description);
    return true;
}

struct recording_session *recording_session_begin(struct connection *connection,
                                                  struct interrupts *interrupts,
                                                  Profd__FollowRequest *follow,
                                                  struct targets *targets, bool has_command,
                                                  GError **error)
{
    if (targets)
        targets_fill_request(targets, follow);
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_FOLLOW;
    request.follow = follow;
    scoped(profile) profile = profile_new();
    if (!connection_send(connection, &request, error) ||
        (targets && !read_choice(targets, connection, interrupts->fd, profile, error)) ||
        !reply_begin(connection, interrupts->fd, profile, error))
        return NULL;

    profile->extent = follow->from_exec ? EXTENT_RUN : EXTENT_STRETCH;
    struct recording_session *session = g_new(struct recording_session, 1);
    *session = (struct recording_session){
        .profile = g_steal_pointer(&profile),
        .connection = connection,
        .interrupts = interrupts,
        .progress = progress_new(has_command),
        .began_ns = clock_boot_ns(),
    };
    return session;
}

void recording_session_free(struct recording_session *session)
{
    if (!session)
        return;
    profile_free(session->profile);
    progress_free(session->progress);
    g_clear_error(&session->failure);
    g_free(session);
}

static bool is_over(const struct recording_session *session)
{
    return session->profile->ended || session->failure;
}

static void draw_progress(struct recording_session *session, int64_t elapsed_ns,
                          int64_t duration_ns)
{
    const struct profile_totals *totals = &session->profile->totals;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Profiling: %.1f s", (double)elapsed_ns / NS_PER_S);
    if (duration_ns)
        g_string_append_printf(line, " of %s", format_duration(duration_ns).text);
    g_string_append_printf(line, ", %s, %s ms of CPU",
                           format_counted(totals->samples, "sample", "samples").text,
                           format_milliseconds(totals->cpu_ns).text);
    if (totals->lost)
        g_string_append_printf(line, ", %s lost", format_count(totals->lost).text);
    g_string_append(line, session->failure ? ". No more samples will arrive" : ". Ctrl-C stops");
    progress_draw(session->progress, line->str);
}

/* Warns as soon as the stream reports that sampling is suspended, so that the user does not wait
 * for samples that will not come. */
static void warn_of_suspension(struct recording_session *session)
{
    const GArray *events = session->profile->batch->events;
    for (; session->events_seen < events->len; session->events_seen++) {
        const struct event *event = &g_array_index(events, struct event, session->events_seen);
        if (event->kind != EVENT_GAP || event->cause != GAP_SUSPENDED || session->was_suspended)
            continue;
        session->was_suspended = true;
        progress_erase(session->progress);
        command_warn("sampling is suspended on the whole machine: no samples come until "
                     "`profctl resume`");
    }
}

bool recording_session_run(struct recording_session *session, int exit_fd, int64_t duration_ns,
                           struct interrupt *interrupt)
{
    int64_t redraw_at_ns = progress_is_shown(session->progress) ? REDRAW_NS : INT64_MAX;
    int64_t stop_at_ns = duration_ns ?: INT64_MAX;
    for (;;) {
        if (!is_over(session))
            reply_catch_up(session->connection, session->profile, &session->failure);
        warn_of_suspension(session);
        int64_t elapsed_ns = clock_boot_ns() - session->began_ns;
        if (elapsed_ns >= stop_at_ns || (exit_fd < 0 && is_over(session)))
            return true;
        if (elapsed_ns >= redraw_at_ns) {
            draw_progress(session, elapsed_ns, duration_ns);
            redraw_at_ns = elapsed_ns + REDRAW_NS;
        }

        struct pollfd watched[] = {
            {exit_fd, POLLIN, 0},
            {session->interrupts->fd, POLLIN, 0},
            {is_over(session) ? -1 : connection_fd(session->connection), POLLIN, 0},
        };
        int64_t wait_ms = (MIN(redraw_at_ns, stop_at_ns) - elapsed_ns) / NS_PER_MS + 1;
        poll(watched, G_N_ELEMENTS(watched), MIN(wait_ms, INT_MAX));
        if (interrupts_take(session->interrupts, interrupt))
            return false;
        if (watched[0].revents)
            return true;
    }
}

void recording_session_stop(struct recording_session *session)
{
    /* Discard pending interrupts: the Ctrl-C that just ended the command must not also cancel the
     * wait below. */
    struct interrupt earlier;
    while (interrupts_take(session->interrupts, &earlier))
        continue;

    Profd__StopRequest stop = PROFD__STOP_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_STOP;
    request.stop = &stop;
    if (!is_over(session) && connection_send(session->connection, &request, &session->failure))
        reply_finish(session->connection, session->interrupts->fd, session->profile,
                     &session->failure);
    progress_erase(session->progress);
}

int recording_session_present(const struct recording_session *session, struct output *output,
                              const char *origin)
{
    int status = output_present(output, session->profile, origin);
    if (!session->failure)
        return status;
    command_warn("the profile is cut short: %s", session->failure->message);
    return status ?: EXIT_FAILURE;
}
