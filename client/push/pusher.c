#include "client/push/pusher.h"

#include <poll.h>

#include "client/connection/interrupts.h"
#include "client/model/summary.h"
#include "client/names/namer.h"
#include "client/present/format.h"
#include "client/push/history-reader.h"
#include "client/push/labels.h"
#include "client/push/sender.h"
#include "common/clock.h"
#include "common/error.h"

/* Pushing stays this far behind the present. The daemon holds each sample for a second or two, to
 * learn whether its program had suspended profiling. */
#define LAG_NS (3 * NS_PER_S)
/* An interval is retried for up to this long while the daemon still adds samples or names to it. */
#define LATE_DATA_WAIT_NS (300 * NS_PER_S)
#define BACK_OFF_MAX_NS (120 * NS_PER_S)
/* A run with an end time gives up after this many transient failures in a row. Other runs retry
 * forever. */
#define ATTEMPTS_MAX 4
/* If the store refuses this many uploads in a row, in intervals of which it accepts nothing, the
 * settings are taken to be at fault, and the run fails. */
#define REFUSALS_MAX 20
/* A run without an end says how far behind it is once that is more than this and an interval. It
 * says so at most this often. */
#define BEHIND_NS (60 * NS_PER_S)

struct pusher {
    const struct push_settings *settings;
    struct interrupts *interrupts;
    struct sender *sender;
    struct cursor *cursor;
    struct position position;
    /* The position that is saved in the cursor file. It stays behind `position` while the store
     * refuses uploads, so that the next run retries them if this run gives up. */
    struct position committed;
    unsigned failures;      /* consecutive transient failures */
    unsigned refusals;      /* consecutive refused uploads */
    int64_t told_lag_ns;    /* 0 unless the last word on it was that pushing is behind */
    int64_t told_lag_at_ns; /* since boot */
    bool has_warned_of_access;
    uint64_t sent_profiles;
    uint64_t sent_samples;
    uint64_t refused_samples;
};

/* Waits up to `wait_ns` for a signal. Returns true if one is pending. */
static bool wait_for_interrupt(const struct pusher *pusher, int64_t wait_ns)
{
    struct pollfd interrupt = {pusher->interrupts->fd, POLLIN, 0};
    return poll(&interrupt, 1, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS)) > 0;
}

static void advance(struct pusher *pusher, int64_t since_ns)
{
    pusher->position = (struct position){since_ns, .epoch_ns = pusher->position.epoch_ns};
}

static bool save(struct pusher *pusher, GError **error)
{
    if (!pusher->refusals)
        pusher->committed = pusher->position;
    return cursor_save(pusher->cursor, pusher->committed, error);
}

/* Waits with exponential back-off and random jitter, so that many machines do not all retry at
 * once. */
static bool back_off(struct pusher *pusher, const GError *cause, int64_t pause_ns, GError **error)
{
    if (wait_for_interrupt(pusher, 0))
        return true;
    if (++pusher->failures >= ATTEMPTS_MAX && pusher->settings->until_ns != INT64_MAX)
        return error_set(error, ERROR_FAILED, "%s; run this again to resume", cause->message);
    int64_t limit_ns = MIN(NS_PER_S << MIN(pusher->failures - 1, 10), BACK_OFF_MAX_NS);
    int64_t wait_ns = pause_ns + (int64_t)(g_random_double_range(0.5, 1) * (double)limit_ns);
    pusher->settings->warn("%s; trying again in %s", cause->message, format_duration(wait_ns).text);
    if (!save(pusher, error))
        return false;
    wait_for_interrupt(pusher, wait_ns);
    return true;
}

static void reset_failures(struct pusher *pusher)
{
    if (pusher->failures)
        pusher->settings->note("Pushing again, from %s.",
                               format_time(pusher->position.since_ns).text);
    pusher->failures = 0;
}

static void log_skipped(struct pusher *pusher, const struct pass *pass, struct range range)
{
    pusher->refused_samples += pass->refused.samples + pass->too_old.samples;
    if (pass->too_old.profiles)
        pusher->settings->warn(
            "skipping %s of %s, too old for the server: raise its reject_older_than",
            format_counted(pass->too_old.samples, "sample", "samples").text,
            format_range(range.since_ns, range.until_ns).text);
    if (!pass->refusal)
        return;
    unsigned more = pass->refused.profiles - 1;
    pusher->settings->warn("skipping %s of %s%s%s: %s",
                           format_counted(pass->refused.samples, "sample", "samples").text,
                           (char *)g_tree_lookup(pass->first_refused->labels, "process"),
                           more ? " and " : "",
                           more ? format_counted(more, "other profile", "other profiles").text : "",
                           pass->refusal->message);
}

/* Tries once each upload that is not done. Returns false only on a fatal error. */
static bool send_uploads(struct pusher *pusher, const GPtrArray *uploads, struct range range,
                         GError **error)
{
    if (!pusher->refusals)
        pusher->committed = pusher->position;
    bool is_begun = pusher->position.done > 0;
    scoped(pass) pass = sender_send(pusher->sender, uploads, &pusher->position);
    pusher->sent_profiles += pass->accepted.profiles;
    pusher->sent_samples += pass->accepted.samples;
    pusher->refusals = pass->accepted.profiles || (is_begun && !pusher->refusals)
                           ? 0
                           : pusher->refusals + pass->invalid_count;
    if (pusher->refusals >= REFUSALS_MAX && pass->refusal)
        return error_set(error, ERROR_FAILED,
                         "%u profiles in a row were refused, and are kept for the next run: %s",
                         pusher->refusals, pass->refusal->message);
    log_skipped(pusher, pass, range);
    if (pass->accepted.profiles)
        reset_failures(pusher);
    if (pass->is_permanent)
        return error_set(error, ERROR_FAILED, "%s", pass->failure->message);
    return !pass->failure || back_off(pusher, pass->failure, pass->pause_ns, error);
}

/* A store drops what is too old, so a lag that grows must not go unseen. */
static void log_lag(struct pusher *pusher)
{
    const struct push_settings *settings = pusher->settings;
    int64_t lag_ns = clock_unix_ns() - pusher->position.since_ns;
    if (pusher->told_lag_ns && lag_ns < settings->interval_ns + LAG_NS) {
        settings->note("Caught up: %s behind.", format_duration(lag_ns).text);
        pusher->told_lag_ns = 0;
    }
    if (settings->until_ns != INT64_MAX || lag_ns < settings->interval_ns + BEHIND_NS ||
        (pusher->told_lag_ns && clock_boot_ns() < pusher->told_lag_at_ns + BEHIND_NS))
        return;
    settings->warn("pushing is %s behind%s", format_duration(lag_ns).text,
                   !pusher->told_lag_ns           ? ""
                   : lag_ns < pusher->told_lag_ns ? ", and catching up"
                                                  : ", and falling further behind: raise "
                                                    "--interval, or push less with filters");
    pusher->told_lag_ns = lag_ns;
    pusher->told_lag_at_ns = clock_boot_ns();
}

/* A store cannot record losses or gaps, so they are logged instead. */
static void log_missing(struct pusher *pusher, const struct profile *profile,
                        const struct summary *summary, struct range range)
{
    const struct push_settings *settings = pusher->settings;
    struct short_text when = format_range(range.since_ns, range.until_ns);
    if (profile->own_processes_only && !pusher->has_warned_of_access)
        settings->warn("pushing your own processes only: join group profd to push all");
    pusher->has_warned_of_access = profile->own_processes_only;
    /* Do not count samples that are not unwound yet as lost: push_range() warns of those, and
     * `profctl status` does not count them. */
    uint64_t lost = summary->lost - summary->losses[PROFD__LOSS_CAUSE__LOSS_CAUSE_NOT_UNWOUND];
    if (lost)
        settings->warn("profd lost %s in %s: see `profctl status`",
                       format_counted(lost, "sample", "samples").text, when.text);
    if (summary->thinning.hides_selection || summary->thinning.merged_regions)
        settings->warn("%s is thinned, so the filters miss pooled processes and merged regions",
                       when.text);
    int64_t unread_ns = summary->gaps_ns[GAP_DAMAGED] + summary->gaps_ns[GAP_NEWER_FORMAT];
    if (unread_ns)
        settings->warn("%s of %s cannot be read from history", format_duration(unread_ns).text,
                       when.text);
}

/* Warns that history no longer holds `deleted_ns` of the range. If it holds none of the range, this
 * also moves the position forward to the start of history. */
static bool skip_deleted(struct pusher *pusher, struct range range, int64_t deleted_ns,
                         GError **error)
{
    if (deleted_ns >= range.until_ns - range.since_ns) {
        int64_t start_ns;
        if (!history_reader_find_start(pusher->settings, pusher->interrupts->fd, &start_ns, error))
            return false;
        advance(pusher, MAX(MIN(start_ns, pusher->settings->until_ns), range.until_ns));
        deleted_ns = pusher->position.since_ns - range.since_ns;
    }
    pusher->settings->warn("%s from %s on cannot be pushed: retention has deleted it, or profd had "
                           "not yet started",
                           format_duration(deleted_ns).text, format_time(range.since_ns).text);
    return true;
}

static bool push_profile(struct pusher *pusher, struct profile *profile, struct range range,
                         GError **error)
{
    g_autoptr(GPtrArray) uploads = uploads_new(profile, range, pusher->settings, error);
    if (!uploads)
        return false;
    if (!uploads->len)
        reset_failures(pusher);
    pusher->position.until_ns = range.until_ns;
    while (pusher->position.done < uploads->len) {
        if (wait_for_interrupt(pusher, 0))
            return true;
        if (!send_uploads(pusher, uploads, range, error))
            return false;
    }
    advance(pusher, range.until_ns);
    log_lag(pusher);
    return save(pusher, error);
}

/* Returns false only on a fatal error. If the range must be retried, it returns true and the
 * position stays in the range. */
static bool push_range(struct pusher *pusher, struct range range, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool is_complete;
    scoped(profile) profile =
        history_reader_fetch(pusher->settings, range, pusher->interrupts->fd, &is_complete, &cause);
    if (!profile)
        return back_off(pusher, cause, 0, error);
    if (llabs(clock_epoch_ns() - pusher->position.epoch_ns) > NS_PER_MS)
        return true;
    if (!is_complete && clock_unix_ns() - range.until_ns < LATE_DATA_WAIT_NS)
        return true;
    if (!is_complete)
        pusher->settings->warn("profd is behind: %s may lack samples or names",
                               format_range(range.since_ns, range.until_ns).text);

    struct summary summary = {.thinning = thinning_find(profile, pusher->settings->filters, range)};
    if (pusher->settings->filters->exact && summary.thinning.resolution_ns)
        return error_set(error, ERROR_FAILED,
                         "only thinned history is left of %s: drop --exact to push that",
                         format_range(range.since_ns, range.until_ns).text);
    summary_add_events(&summary, profile->batch->events, range);
    int64_t deleted_ns = summary.gaps_ns[GAP_BEFORE_HISTORY];
    if (deleted_ns && !skip_deleted(pusher, range, deleted_ns, &cause))
        return back_off(pusher, cause, 0, error);
    if (pusher->position.since_ns > range.since_ns)
        return save(pusher, error);
    log_missing(pusher, profile, &summary, range);
    namer_improve(pusher->settings->namer, profile, NULL);
    return push_profile(pusher, profile, range, error);
}

static bool push_history(struct pusher *pusher, GError **error)
{
    const struct push_settings *settings = pusher->settings;
    struct position *position = &pusher->position;
    for (;;) {
        position_follow_clock(position);
        if (position->since_ns >= settings->until_ns || wait_for_interrupt(pusher, 0))
            return true;
        struct range range = {position->since_ns, position->until_ns};
        if (range.until_ns <= range.since_ns)
            range.until_ns = MIN(range.since_ns + settings->interval_ns, settings->until_ns);
        int64_t early_ns = range.until_ns + LAG_NS - clock_unix_ns();
        if (early_ns > 0)
            wait_for_interrupt(pusher, MIN(early_ns, settings->interval_ns));
        else if (!push_range(pusher, range, error))
            return false;
    }
}

static bool finish(const struct pusher *pusher, GError **error)
{
    pusher->settings->note("Pushed %s in %s, up to %s.",
                           format_counted(pusher->sent_samples, "sample", "samples").text,
                           format_counted(pusher->sent_profiles, "profile", "profiles").text,
                           format_time(pusher->committed.since_ns).text);
    if (!pusher->refused_samples)
        return true;
    struct short_text refused = format_counted(pusher->refused_samples, "sample", "samples");
    if (!wait_for_interrupt(pusher, 0))
        return error_set(error, ERROR_FAILED, "the server refused %s: see the warnings above",
                         refused.text);
    pusher->settings->warn("the server refused %s", refused.text);
    return true;
}

/* Each combination of URL, tenant, socket and filters gets its own cursor file. */
static char *default_cursor_file(const struct push_settings *settings, const char *url)
{
    g_autofree char *filters = filters_describe(settings->filters);
    g_autofree char *key =
        g_strjoin("\n", url, settings->tenant ?: "", settings->socket, filters, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("%s/profd/push-%.16s", g_get_user_state_dir(), hash);
}

bool pusher_run(const struct push_settings *settings, GError **error)
{
    scoped(interrupts) interrupts = interrupts_catch(error);
    if (!interrupts || !labels_check(settings->labels, error))
        return false;
    scoped(endpoint) endpoint = endpoint_new(settings, interrupts->fd, error);
    if (!endpoint)
        return false;
    g_autofree char *path =
        g_strdup(settings->cursor_file) ?: default_cursor_file(settings, endpoint_url(endpoint));
    scoped(cursor) cursor = cursor_open(path, settings->since_ns, error);
    if (!cursor)
        return false;

    scoped(sender) sender = sender_new(endpoint, interrupts->fd);
    struct pusher pusher = {settings, interrupts, sender, cursor,
                            .position = cursor_position(cursor)};
    position_follow_clock(&pusher.position);
    settings->note("Pushing to %s from %s on; the cursor is %s.", endpoint_url(endpoint),
                   format_time(pusher.position.since_ns).text, path);
    bool pushed = push_history(&pusher, error);
    return save(&pusher, pushed ? error : NULL) && pushed && finish(&pusher, error);
}
