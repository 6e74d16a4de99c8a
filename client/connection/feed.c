#include "client/connection/feed.h"

#include "client/connection/history.h"
#include "client/connection/reply.h"
#include "client/model/summary.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/protocol.h"

#define RECONNECT_NS NS_PER_S
/* The delay after the daemon refuses a request. It is long because the refusal will probably recur,
 * and each attempt may be expensive. */
#define RETRY_NS (20 * NS_PER_S)
#define EXCESS_MIN_NS (60 * NS_PER_S)
/* Live samples are never thinned, and soon fill so short a range. Thinning its first load would
 * save little, and the figures would be exact only at times. */
#define FOLLOW_IN_FULL_NS (60 * NS_PER_S)
/* By then the daemon has stored all earlier waiting. It holds a young wait back for up to two
 * sweeps, and the more threads there are, the less often it stores their sums. */
#define SETTLE_MIN_NS (2 * NS_PER_S)
#define SETTLE_PER_THREAD_NS NS_PER_MS
#define SETTLE_MAX_NS (20 * NS_PER_S)

/* A profile that is being loaded, to replace the feed's. */
struct load {
    struct connection *live;
    struct profile *live_header; /* NULL until the live stream's Header has arrived */
    int64_t settle_ns;           /* the delay between that Header and the request for history */
    int64_t ask_at_ns;           /* CLOCK_BOOTTIME of that request */
    struct connection *history;
    struct profile *profile;
};

struct feed {
    const char *socket_path;
    const struct selection *selection;
    enum feed_kind kind;
    struct feed_request wanted;
    bool is_loading;

    struct profile *profile;
    struct feed_request loaded; /* what `profile` is the reply to */
    struct connection *live;    /* continues `profile` */
    struct load load;

    GError *problem;
    int64_t start_at_ns; /* CLOCK_BOOTTIME of the next load; 0 if none is due */
};

struct feed *feed_new(const char *socket_path, const struct selection *selection,
                      enum feed_kind kind)
{
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){.socket_path = socket_path, .selection = selection, .kind = kind};
    return feed;
}

static void load_clear(struct load *load)
{
    g_clear_pointer(&load->live, connection_free);
    g_clear_pointer(&load->live_header, profile_free);
    g_clear_pointer(&load->history, connection_free);
    g_clear_pointer(&load->profile, profile_free);
}

static void disconnect(struct feed *feed)
{
    g_clear_pointer(&feed->live, connection_free);
    load_clear(&feed->load);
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

static bool is_same(struct feed_request one, struct feed_request other)
{
    return one.follows == other.follows && one.wall == other.wall && one.exact == other.exact &&
           length_of(one.range) == length_of(other.range) &&
           (one.follows || one.range.since_ns == other.range.since_ns);
}

static bool is_thinned_in(const struct profile *profile, struct range range)
{
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        if (event->kind == EVENT_THINNED && event_touches(event, range))
            return true;
    }
    return false;
}

/* A live profile lacks its latest waits, which would have come with the next batches. */
bool feed_has(const struct feed *feed, struct feed_request wanted)
{
    const struct profile *profile = feed->profile;
    if (!profile || wanted.follows)
        return false;
    return is_same(feed->loaded, wanted) ||
           (profile->wall == wanted.wall && !(wanted.wall && profile->is_live) &&
            profile->since_ns <= wanted.range.since_ns &&
            wanted.range.until_ns <= profile->until_ns && !is_thinned_in(profile, wanted.range));
}

void feed_want(struct feed *feed, struct feed_request wanted)
{
    if (is_same(feed->wanted, wanted))
        return;
    feed->wanted = wanted;
    disconnect(feed);
    g_clear_error(&feed->problem);
    feed->is_loading = length_of(wanted.range) > 0 && !feed_has(feed, wanted);
    feed->start_at_ns = feed->is_loading ? clock_boot_ns() : 0;
}

static uint32_t enough_samples(const struct feed *feed)
{
    if (feed->kind == FEED_TOTALS)
        return HISTORY_ENOUGH_TOTALS;
    return feed->wanted.follows && length_of(feed->wanted.range) <= FOLLOW_IN_FULL_NS
               ? HISTORY_FINEST
               : HISTORY_ENOUGH_SAMPLES;
}

/* Over a long range, the lives of processes and the regions can outweigh the samples. */
static void ask_history(struct feed *feed, struct range range, GError **error)
{
    struct history_request request = {
        .since_ns = MAX(range.since_ns, 1),
        .until_ns = range.until_ns,
        .selection = feed->selection,
        .detail = feed->kind == FEED_TOTALS ? DETAIL_TOTALS : DETAIL_SAMPLES,
        .wall = feed->wanted.wall,
        .enough_samples = enough_samples(feed),
        .exact = feed->wanted.exact,
        .no_lifecycle = length_of(range) > TIMELINE_SAMPLES_MAX_NS,
        .no_regions = length_of(range) > TIMELINE_SAMPLES_MAX_NS && !feed->wanted.regions,
    };
    feed->load.history = history_ask(feed->socket_path, request, error);
    feed->load.profile = profile_new();
}

/* There is no delay unless a live stream keeps the screen up to date meanwhile. */
static int64_t find_settle_ns(const struct feed *feed)
{
    if (!feed->wanted.wall || !feed->live)
        return 0;
    int64_t threads = dictionary_count(feed->profile->dictionary, ENTRY_THREAD);
    return MIN(SETTLE_MIN_NS + threads * SETTLE_PER_THREAD_NS, SETTLE_MAX_NS);
}

static void start(struct feed *feed, GError **error)
{
    feed->start_at_ns = 0;
    if (!feed->wanted.follows) {
        ask_history(feed, feed->wanted.range, error);
        return;
    }
    Profd__FollowRequest follow = PROFD__FOLLOW_REQUEST__INIT;
    follow.wall = feed->wanted.wall;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_FOLLOW;
    request.follow = &follow;
    feed->load.live = connection_ask(feed->socket_path, &request, error);
    feed->load.settle_ns = find_settle_ns(feed);
}

static bool await_live_header(struct load *load, GError **error)
{
    const Profd__Record *record = connection_next(load->live, error);
    if (!record)
        return false;
    scoped(profile) header = profile_new();
    if (!profile_add_record(header, record, error) || !header->started)
        return false;
    load->live_header = g_steal_pointer(&header);
    load->ask_at_ns = clock_boot_ns() + load->settle_ns;
    return true;
}

static void await_turn_of_history(struct feed *feed, GError **error)
{
    struct load *load = &feed->load;
    if ((!load->live_header && !await_live_header(load, error)) ||
        clock_boot_ns() < load->ask_at_ns)
        return;
    int64_t seam_ns = load->live_header->since_ns;
    ask_history(feed, (struct range){seam_ns - length_of(feed->wanted.range), seam_ns}, error);
}

static bool await_history(struct feed *feed, GError **error)
{
    struct load *load = &feed->load;
    if (!reply_catch_up(load->history, load->profile, error) || !load->profile->ended)
        return false;
    g_clear_error(&feed->problem);
    profile_free(feed->profile);
    feed->profile = g_steal_pointer(&load->profile);
    feed->loaded = feed->wanted;
    feed->is_loading = false;
    g_clear_pointer(&feed->live, connection_free);
    feed->live = g_steal_pointer(&load->live);
    if (feed->live)
        profile_continue(feed->profile, load->live_header);
    if (feed->live && feed->wanted.wall && !load->settle_ns)
        feed->start_at_ns = clock_boot_ns();
    load_clear(load);
    return true;
}

static void take_live_samples(struct feed *feed, GError **error)
{
    struct profile *profile = feed->profile;
    int64_t length_ns = length_of(feed->wanted.range);
    if (!reply_catch_up(feed->live, profile, error))
        return;
    if (profile->ended)
        disconnect(feed);
    bool is_long =
        profile->until_ns - profile->since_ns > length_ns + MAX(length_ns, EXCESS_MIN_NS);
    if (profile->ended || (is_long && !feed->load.live))
        feed->start_at_ns = clock_boot_ns();
}

static void fail(struct feed *feed, GError *error)
{
    bool daemon_is_down = connection_error_is_no_daemon(error) ||
                          g_error_matches(error, PROFD_ERROR, ERROR_CUT_SHORT);
    disconnect(feed);
    g_clear_error(&feed->problem);
    feed->problem = error;
    /* Reading hours of full detail is too much work for the daemon to repeat in vain. */
    feed->is_loading = daemon_is_down || !feed->wanted.exact || feed->wanted.follows;
    feed->start_at_ns = 0;
    if (feed->is_loading)
        feed->start_at_ns = clock_boot_ns() + (daemon_is_down ? RECONNECT_NS : RETRY_NS);
}

bool feed_advance(struct feed *feed, bool refresh)
{
    GError *error = NULL;
    bool changed = false;
    if (feed->start_at_ns && feed->start_at_ns <= clock_boot_ns())
        start(feed, &error);
    else if (feed->load.history)
        changed = await_history(feed, &error);
    else if (feed->load.live)
        await_turn_of_history(feed, &error);
    if (!error && feed->live && (refresh || changed)) {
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
    const struct load *load = &feed->load;
    if (load->history)
        return connection_fd(load->history);
    return load->live && !load->live_header ? connection_fd(load->live) : -1;
}
