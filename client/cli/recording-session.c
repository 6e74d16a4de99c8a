#include "client/cli/recording-session.h"

#include <poll.h>

#include "client/cli/command.h"
#include "client/connection/reply.h"
#include "client/present/format.h"
#include "common/clock.h"
#include "common/error.h"

#define DEFAULT_FREQUENCY_HZ 999
#define MAX_FREQUENCY_HZ 10000
#define REDRAW_NS (250 * NS_PER_MS)

static bool parse_frequency(const char *text, uint32_t *frequency_hz, GError **error)
{
    g_autofree char *number = g_strstrip(g_ascii_strdown(text, -1));
    if (g_str_has_suffix(number, "hz"))
        number[strlen(number) - strlen("hz")] = '\0';
    guint64 value;
    if (!g_ascii_string_to_unsigned(g_strchomp(number), 10, 1, MAX_FREQUENCY_HZ, &value, NULL))
        return error_set(error, ERROR_USAGE,
                         "--frequency takes a whole number from 1 to %d, not \"%s\"",
                         MAX_FREQUENCY_HZ, text);
    *frequency_hz = value;
    return true;
}

bool sampling_options_apply(const struct sampling_options *sampling, Profd__FollowRequest *follow,
                            GError **error)
{
    follow->children = !sampling->no_children;
    follow->wall = sampling->wall;
    follow->frequency_hz = DEFAULT_FREQUENCY_HZ;
    return !sampling->frequency ||
           parse_frequency(sampling->frequency, &follow->frequency_hz, error);
}

struct gathering *gathering_begin(struct connection *connection, struct interrupts *interrupts,
                                  Profd__FollowRequest *follow, GError **error)
{
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_FOLLOW;
    request.follow = follow;
    scoped(profile) profile = profile_new();
    if (!connection_send(connection, &request, error) ||
        !reply_begin(connection, interrupts->fd, profile, error))
        return NULL;

    profile->extent = follow->from_exec ? EXTENT_RUN : EXTENT_STRETCH;
    struct gathering *gathering = g_new(struct gathering, 1);
    *gathering = (struct gathering){
        .profile = g_steal_pointer(&profile),
        .connection = connection,
        .interrupts = interrupts,
        .progress = progress_new(follow->from_exec),
        .began_ns = clock_boot_ns(),
    };
    return gathering;
}

void gathering_free(struct gathering *gathering)
{
    if (!gathering)
        return;
    profile_free(gathering->profile);
    progress_free(gathering->progress);
    g_clear_error(&gathering->failure);
    g_free(gathering);
}

static bool is_over(const struct gathering *gathering)
{
    return gathering->profile->ended || gathering->failure;
}

static void draw_progress(struct gathering *gathering, int64_t elapsed_ns, int64_t duration_ns)
{
    const struct profile_totals *totals = &gathering->profile->totals;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Profiling: %.1f s", (double)elapsed_ns / NS_PER_S);
    if (duration_ns)
        g_string_append_printf(line, " of %s", words_duration(duration_ns).text);
    g_string_append_printf(line, ", %s, %s ms of CPU",
                           words_counted(totals->samples, "sample", "samples").text,
                           words_milliseconds(totals->cpu_ns).text);
    if (totals->lost)
        g_string_append_printf(line, ", %s lost", words_count(totals->lost).text);
    g_string_append(line, gathering->failure ? ". No more will come" : ". Ctrl-C stops");
    progress_draw(gathering->progress, line->str);
}

/* At once, so that nobody waits for an hour of nothing. */
static void warn_of_suspension(struct gathering *gathering)
{
    const GArray *events = gathering->profile->batch->events;
    for (; gathering->events_seen < events->len; gathering->events_seen++) {
        const struct event *event = &g_array_index(events, struct event, gathering->events_seen);
        if (event->kind != EVENT_GAP || event->cause != GAP_SUSPENDED || gathering->was_suspended)
            continue;
        gathering->was_suspended = true;
        progress_erase(gathering->progress);
        command_warn("sampling is suspended on the whole machine: no samples come until "
                     "`profctl resume`");
    }
}

bool gathering_run(struct gathering *gathering, int exit_fd, int64_t duration_ns,
                   struct interrupt *interrupt)
{
    int64_t redraw_at_ns = progress_is_shown(gathering->progress) ? REDRAW_NS : INT64_MAX;
    int64_t stop_at_ns = duration_ns ?: INT64_MAX;
    for (;;) {
        if (!is_over(gathering))
            reply_catch_up(gathering->connection, gathering->profile, &gathering->failure);
        warn_of_suspension(gathering);
        int64_t elapsed_ns = clock_boot_ns() - gathering->began_ns;
        if (elapsed_ns >= stop_at_ns || (exit_fd < 0 && is_over(gathering)))
            return true;
        if (elapsed_ns >= redraw_at_ns) {
            draw_progress(gathering, elapsed_ns, duration_ns);
            redraw_at_ns = elapsed_ns + REDRAW_NS;
        }

        struct pollfd watched[] = {
            {exit_fd, POLLIN, 0},
            {gathering->interrupts->fd, POLLIN, 0},
            {is_over(gathering) ? -1 : connection_fd(gathering->connection), POLLIN, 0},
        };
        int64_t wait_ms = (MIN(redraw_at_ns, stop_at_ns) - elapsed_ns) / NS_PER_MS + 1;
        poll(watched, G_N_ELEMENTS(watched), MIN(wait_ms, INT_MAX));
        if (interrupts_take(gathering->interrupts, interrupt))
            return false;
        if (watched[0].revents)
            return true;
    }
}

void gathering_stop(struct gathering *gathering)
{
    /* A Ctrl-C that ended the command a moment ago is not meant for the wait below. */
    struct interrupt earlier;
    while (interrupts_take(gathering->interrupts, &earlier))
        continue;

    Profd__StopRequest stop = PROFD__STOP_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_STOP;
    request.stop = &stop;
    if (!is_over(gathering) &&
        connection_send(gathering->connection, &request, &gathering->failure))
        reply_finish(gathering->connection, gathering->interrupts->fd, gathering->profile,
                     &gathering->failure);
    progress_erase(gathering->progress);
}

int gathering_present(const struct gathering *gathering, struct output *output, const char *origin)
{
    int status = output_present(output, gathering->profile, origin);
    if (!gathering->failure)
        return status;
    command_warn("the profile is cut short: %s", gathering->failure->message);
    return status ?: EXIT_FAILURE;
}
