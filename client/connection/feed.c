#include "client/connection/feed.h"

#include "client/connection/history.h"
#include "client/connection/reply.h"
#include "common/clock.h"
#include "common/error.h"

#define RECONNECT_NS NS_PER_S
/* The delay after the daemon refuses a request. It is long because the refusal will probably recur,
 * and each attempt may be expensive. */
#define RETRY_NS (20 * NS_PER_S)
#define EXCESS_MIN_NS (60 * NS_PER_S)

struct feed {
    const char *socket_path;
    const struct selection *selection;
    enum detail detail;
    struct range wanted;
    bool follows;
    bool is_loading;

    struct profile *profile;
    struct connection *live;
    struct profile *live_header; /* NULL until the live stream's Header has arrived */
    struct connection *history;
    struct profile *loading;

    GError *problem;
    int64_t start_at_ns; /* CLOCK_BOOTTIME of the next request; 0 if none is due */
};

struct feed *feed_new(const char *socket_path, const struct selection *selection,
                      enum detail detail)
{
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){.socket_path = socket_path, .selection = selection, .detail = detail};
    return feed;
}

static void disconnect(struct feed *feed)
{
    g_clear_pointer(&feed->live, connection_free);
    g_clear_pointer(&feed->live_header, profile_free);
    g_clear_pointer(&feed->history, connection_free);
    g_clear_pointer(&feed->loading, profile_free);
}

void feed_free(struct feed *feed)
{
    disconnect(feed);
    profile_free(feed->profile);
    g_clear_error(&feed->problem);
    g_free(feed);
}

static int64_t length_of(struct range range)
{
    return range.until_ns - range.since_ns;
}

void feed_want(struct feed *feed, struct range range, bool follow)
{
    if (follow == feed->follows && length_of(range) == length_of(feed->wanted) &&
        (follow || range.since_ns == feed->wanted.since_ns))
        return;
    feed->wanted = range;
    feed->follows = follow;
    disconnect(feed);
    g_clear_error(&feed->problem);
    bool is_loaded = !follow && feed->profile && feed->profile->since_ns <= range.since_ns &&
                     range.until_ns <= feed->profile->until_ns;
    feed->is_loading = length_of(range) > 0 && !is_loaded;
    feed->start_at_ns = feed->is_loading ? clock_boot_ns() : 0;
}

static void ask_history(struct feed *feed, struct range range, GError **error)
{
    struct history_request request = {
        .since_ns = MAX(range.since_ns, 1),
        .until_ns = range.until_ns,
        .selection = feed->selection,
        .detail = feed->detail,
    };
    feed->history = history_ask(feed->socket_path, request, error);
    feed->loading = profile_new();
}

static void start(struct feed *feed, GError **error)
{
    disconnect(feed);
    feed->start_at_ns = 0;
    if (!feed->follows) {
        ask_history(feed, feed->wanted, error);
        return;
    }
    Profd__FollowRequest follow = PROFD__FOLLOW_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_FOLLOW;
    request.follow = &follow;
    feed->live = connection_ask(feed->socket_path, &request, error);
}

static void await_live_header(struct feed *feed, GError **error)
{
    const Profd__Record *record = connection_next(feed->live, error);
    if (!record)
        return;
    scoped(profile) header = profile_new();
    if (!profile_add_record(header, record, error) || !header->started)
        return;
    ask_history(feed, (struct range){header->since_ns - length_of(feed->wanted), header->since_ns},
                error);
    feed->live_header = g_steal_pointer(&header);
}

static bool await_history(struct feed *feed, GError **error)
{
    if (!reply_catch_up(feed->history, feed->loading, error) || !feed->loading->ended)
        return false;
    g_clear_pointer(&feed->history, connection_free);
    g_clear_error(&feed->problem);
    profile_free(feed->profile);
    feed->profile = g_steal_pointer(&feed->loading);
    feed->is_loading = false;
    if (feed->live)
        profile_continue(feed->profile, feed->live_header);
    return true;
}

static void take_live_samples(struct feed *feed, GError **error)
{
    struct profile *profile = feed->profile;
    int64_t length_ns = length_of(feed->wanted);
    if (reply_catch_up(feed->live, profile, error) &&
        (profile->ended ||
         profile->until_ns - profile->since_ns > length_ns + MAX(length_ns, EXCESS_MIN_NS)))
        feed->start_at_ns = clock_boot_ns();
}

static void fail(struct feed *feed, GError *error)
{
    bool daemon_is_down = connection_error_is_no_daemon(error) ||
                          g_error_matches(error, PROFD_ERROR, ERROR_CUT_SHORT);
    disconnect(feed);
    g_clear_error(&feed->problem);
    feed->problem = error;
    feed->start_at_ns = clock_boot_ns() + (daemon_is_down ? RECONNECT_NS : RETRY_NS);
}

bool feed_advance(struct feed *feed, bool refresh)
{
    GError *error = NULL;
    bool changed = false;
    if (feed->start_at_ns && feed->start_at_ns <= clock_boot_ns()) {
        start(feed, &error);
    } else if (feed->history) {
        changed = await_history(feed, &error);
    } else if (feed->live && !feed->live_header) {
        await_live_header(feed, &error);
    } else if (feed->live && refresh) {
        take_live_samples(feed, &error);
        changed = true;
    }
    if (error)
        fail(feed, error);
    return changed;
}

struct profile *feed_profile(const struct feed *feed)
{
    return feed->profile;
}

bool feed_is_loading(const struct feed *feed)
{
    return feed->is_loading;
}

const char *feed_problem(const struct feed *feed)
{
    return feed->problem ? feed->problem->message : NULL;
}

int feed_fd(const struct feed *feed)
{
    if (feed->history)
        return connection_fd(feed->history);
    return feed->live && !feed->live_header ? connection_fd(feed->live) : -1;
}
