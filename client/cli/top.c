/* profctl top: runs the terminal UI's event loop, feeds it data, and saves the user's filters in a
 * view file. */
#include <poll.h>
#include <stdlib.h>
#include <time.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/naming.h"
#include "client/cli/saved-view.h"
#include "client/connection/feed.h"
#include "client/connection/interrupts.h"
#include "client/filter/view-file.h"
#include "client/source/finder.h"
#include "client/tui/keys.h"
#include "client/tui/screen.h"
#include "common/error.h"

#define TICK_MS 1000
/* The pause between refreshes is at least this many times the CPU time of the last refresh. This
 * limits top's own load on a large machine. */
#define REFRESH_TIME_RATIO 60
#define WAIT_CONTEXT_NS (30 * NS_PER_S)

struct session {
    struct explorer *explorer;
    struct interrupts *interrupts;
    struct profile *input;
    /* The feeds are NULL when showing a file. */
    struct feed *span;
    struct feed *detail;     /* the chosen range, where the span's samples are thinned */
    struct feed *totals;     /* of a long span */
    struct profile *profile; /* the one that the panes show */
    struct profile *span_profile;
    struct namer *namer;
    bool has_advised; /* on missing names, or there was no need */
    char *saved;      /* the text that the view file had when last read or written */
    int64_t refresh_at_ns;
    int signal; /* the signal that ended the session, or 0 */
};

static char *view_path_of(const struct options *options)
{
    if (options->input)
        return g_strconcat(options->input, ".view", NULL);
    return g_build_filename(g_get_user_state_dir(), "profd", "top.view", NULL);
}

static struct filters *load_choices(const char *path, GError **error)
{
    scoped(filters) filters = filters_new();
    g_autoptr(GError) cause = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !saved_view_load(filters, path, &cause))
        return error_set(error, ERROR_FAILED, "%s (top keeps its filters there: fix or remove it)",
                         cause->message);
    return g_steal_pointer(&filters);
}

/* Saves the filters if they changed. A symbolic link at the path is replaced and not followed,
 * because another user may control the profile's folder. */
static void save_choices(struct session *session)
{
    struct explorer *explorer = session->explorer;
    g_autofree char *earlier = session->saved;
    const char *text = session->saved = view_file_format(explorer->choices.filters);
    if (strcmp(text, earlier) == 0)
        return;
    const char *path = explorer->data.view_path;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, &error))
        explorer_show_message(explorer,
                              "The filters cannot be saved, and last only until you quit: %s",
                              error->message);
}

static int read_source(struct explorer *explorer, uint32_t function, listing_callback *callback)
{
    g_autoptr(GPtrArray) measured = lines_measure(explorer->view, &function, 1);
    scoped(source_finder) finder = source_finder_new(explorer->view, *explorer->data.source_places);
    scoped(listing) listing = source_finder_list(finder, measured->pdata[0]);
    return callback(explorer, listing);
}

static void show_message(void *explorer, const char *text)
{
    explorer_show_message(explorer, "%s", text);
}

static void show_progress(void *explorer, const char *text)
{
    if (text)
        screen_draw_progress(((struct explorer *)explorer)->canvas, text);
}

/* The source pane may be waiting for a download too, so its rows are made again. */
static void improve_names(struct session *session, bool has_new_samples, bool refresh)
{
    struct explorer *explorer = session->explorer;
    bool awaits_download = refresh && namer_is_downloading(session->namer);
    if (awaits_download)
        g_clear_pointer(&explorer->message, g_free);
    /* The view file can select processes that the command line, and so the first naming, left out.
     */
    bool is_widened = !selection_is_empty(explorer->choices.filters->selection);
    const struct selection *selection = is_widened ? NULL : explorer->data.given->selection;
    if (has_new_samples || awaits_download || (is_widened && !explorer->view)) {
        explorer->views_are_stale |= namer_improve(session->namer, session->profile, selection);
        if (session->span_profile != session->profile)
            explorer->views_are_stale |=
                namer_improve(session->namer, session->span_profile, selection);
    }
    explorer->rows_are_stale |= awaits_download;
}

static void advise_once(struct session *session)
{
    struct explorer *explorer = session->explorer;
    if (session->has_advised || explorer->message || !explorer->view->summary.samples)
        return;
    session->has_advised = true;
    explorer->message = naming_advice(explorer->view, namer_has_servers(session->namer));
}

/* A wait counts as idle by what its thread does at other times. In a profile of one stall alone,
 * the thread would seem to rest there. */
static struct range with_context(const struct time_window *window, bool has_waits)
{
    int64_t margin_ns = has_waits ? WAIT_CONTEXT_NS : 0;
    return (struct range){MAX(window->chosen.since_ns - margin_ns, window->span.since_ns),
                          MIN(window->chosen.until_ns + margin_ns, window->span.until_ns)};
}

/* Returns the request for the range that the panes show. --exact applies to that range alone. */
static struct feed_request request_for_panes(const struct explorer *explorer)
{
    const struct time_window *window = &explorer->choices.window;
    bool has_waits = explorer_has_waits(explorer);
    return (struct feed_request){
        .range = range_length_ns(window->chosen) ? with_context(window, has_waits) : window->span,
        .follows = window->follows,
        .wall = has_waits,
        .regions = explorer->data.given->regions->len || explorer->choices.filters->regions->len,
        .exact = explorer->data.given->exact || explorer->choices.filters->exact,
    };
}

/* Until a finer reply arrives, the panes show what the span has, unless that would break --exact.
 */
static struct profile *profile_for_panes(const struct session *session, struct feed_request panes)
{
    struct profile *span = session->span_profile;
    if (feed_has(session->span, panes))
        return span;
    if (feed_has(session->detail, panes))
        return feed_profile(session->detail);
    return panes.exact && profile_is_thinned(span) ? session->input : span;
}

/* Returns true if the samples changed. */
static bool advance_feeds(struct session *session, bool refresh)
{
    struct explorer *explorer = session->explorer;
    struct explorer_data *data = &explorer->data;
    const struct time_window *window = &explorer->choices.window;
    const struct feed_request nothing = {0};
    struct feed_request panes = request_for_panes(explorer);
    bool has_chosen = range_length_ns(window->chosen) > 0;
    struct feed_request bar = {window->span, .wall = panes.wall, .regions = panes.regions};
    feed_want(session->span, has_chosen ? bar : panes);
    bool has_new_samples = feed_advance(session->span, refresh);
    feed_want(session->detail, has_chosen && !feed_has(session->span, panes) ? panes : nothing);
    has_new_samples |= feed_advance(session->detail, false);
    feed_want(session->totals,
              time_window_is_long(window) ? (struct feed_request){.range = window->span} : nothing);
    explorer->views_are_stale |= feed_advance(session->totals, false);

    data->span_samples = session->span_profile = feed_profile(session->span) ?: session->input;
    struct profile *profile = profile_for_panes(session, panes);
    has_new_samples |= profile != session->profile;
    data->samples = session->profile = profile;
    data->totals = feed_profile(session->totals);
    data->problem = feed_problem(session->detail)
                        ?: feed_problem(session->span) ?: feed_problem(session->totals);
    bool was_loading = data->is_loading;
    data->is_loading = feed_is_loading(session->span) || feed_is_loading(session->detail) ||
                       feed_is_loading(session->totals);
    explorer->rows_are_stale |= data->is_loading != was_loading;
    explorer->views_are_stale |= has_new_samples;
    return has_new_samples;
}

static int64_t own_cpu_ns(void)
{
    return (int64_t)clock() * (NS_PER_S / CLOCKS_PER_SEC);
}

static bool show(struct session *session, GError **error)
{
    struct explorer *explorer = session->explorer;
    bool refresh = clock_boot_ns() >= session->refresh_at_ns;
    int64_t cpu_before_ns = own_cpu_ns();
    improve_names(session, session->span && advance_feeds(session, refresh), refresh);
    if (!explorer_update(explorer, error))
        return false;
    advise_once(session);
    save_choices(session);
    screen_draw(explorer);
    if (refresh)
        session->refresh_at_ns =
            clock_boot_ns() +
            MAX(TICK_MS * NS_PER_MS, REFRESH_TIME_RATIO * (own_cpu_ns() - cpu_before_ns));
    return true;
}

/* Waits for a key, data, a resize of the terminal or the next refresh. Returns false when top
 * should exit. */
static bool wait_for_input(struct session *session)
{
    struct pollfd watched[] = {
        {STDIN_FILENO, POLLIN, 0},
        {session->interrupts->fd, POLLIN, 0},
        {session->span ? feed_fd(session->span) : -1, POLLIN, 0},
        {session->totals ? feed_fd(session->totals) : -1, POLLIN, 0},
        {session->detail ? feed_fd(session->detail) : -1, POLLIN, 0},
    };
    int64_t left_ms = (session->refresh_at_ns - clock_boot_ns()) / NS_PER_MS + 1;
    poll(watched, G_N_ELEMENTS(watched), (int)CLAMP(left_ms, 0, TICK_MS));
    struct interrupt interrupt;
    if (interrupts_take(session->interrupts, &interrupt))
        session->signal = interrupt.signal;
    return !session->signal && !(watched[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void run(struct session *session, GError **error)
{
    while (show(session, error) && wait_for_input(session)) {
        enum key_result result;
        while ((result = keys_handle_next(session->explorer)) == KEYS_HANDLED)
            if (!explorer_update(session->explorer, error))
                return;
        if (result == KEYS_QUIT)
            return;
    }
}

static struct time_window first_window(const struct options *options, const struct input *input)
{
    struct time_window window = {.span = input->view->range, .is_history = !options->input};
    if (window.is_history && !options->filters->since && !options->filters->until)
        time_window_follow(&window);
    else if (window.is_history && !options->filters->until && !time_window_is_long(&window))
        window.follows = range_length_ns(window.span) > 0;
    else
        time_window_pause(&window, window.span);
    return window;
}

/* Runs the UI, and restores the terminal. Returns the signal that ended the UI, or 0. */
static int explore(const struct options *options, const struct input *input, char **source_folders,
                   GError **error)
{
    g_autofree char *view_path = view_path_of(options);
    scoped(filters) chosen = load_choices(view_path, error);
    scoped(interrupts) interrupts = chosen ? interrupts_catch(error) : NULL;
    scoped(canvas) canvas = interrupts ? canvas_open(error) : NULL;
    if (!canvas)
        return 0;

    const struct selection *selection = options->filters->selection;
    scoped(feed) span = options->input ? NULL : feed_new(options->socket, selection, FEED_SAMPLES);
    scoped(feed) detail = span ? feed_new(options->socket, selection, FEED_SAMPLES) : NULL;
    scoped(feed) totals = span ? feed_new(options->socket, selection, FEED_TOTALS) : NULL;
    struct source_places places = {.folders = source_folders, .namer = options->namer};
    struct explorer_data data = {
        .samples = input->profile,
        .span_samples = input->profile,
        .given = options->filters,
        .source_places = &places,
        .origin = input->origin,
        .view_path = view_path,
        .problem = input->damage ? input->damage->message : NULL,
        .read_source = read_source,
    };
    scoped(explorer) explorer =
        explorer_new(canvas, data, g_steal_pointer(&chosen), first_window(options, input));
    struct session session = {
        .explorer = explorer,
        .interrupts = interrupts,
        .input = input->profile,
        .span = span,
        .detail = detail,
        .totals = totals,
        .profile = input->profile,
        .span_profile = input->profile,
        .namer = options->namer,
        .has_advised = options->input != NULL,
        .saved = view_file_format(explorer->choices.filters),
    };
    namer_hand_over(options->namer, NAMER_FOR_SCREEN,
                    (struct namer_listener){show_message, show_message, show_progress, explorer});
    run(&session, error);
    save_choices(&session);
    g_free(session.saved);
    return session.signal;
}

int command_top(int argc, char **argv)
{
    g_auto(GStrv) source_folders = NULL;
    const GOptionEntry entries[] = {
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_folders,
         "Look for source files under this folder too", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "[FILE]",
        .summary = "Explores a saved profile, or the machine live and back into history.\n"
                   "Press ? for a list of keys.",
        .examples = "  profctl top --process postgres\n"
                    "  profctl top --since 7d\n"
                    "  profctl top --wall --since 10m\n"
                    "  profctl top profile.profd",
        .groups = OPTIONS_SOCKET | OPTIONS_INPUT | OPTIONS_FILTERS,
        .entries = entries,
        .takes_input = true,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    /* For history, read only its totals here: they give the time range, and prove that the daemon
     * answers. explore() fetches the samples later. */
    scoped(input) input =
        options && options_check_source_folders(source_folders, &error) && canvas_check(&error)
            ? input_open_for(options, INPUT_TOTALS, &error)
            : NULL;
    if (!input)
        return command_fail(error);
    int signal = explore(options, input, source_folders, &error);
    if (error)
        return command_fail(error);
    return input_finish(input, signal && signal != SIGINT ? 128 + signal : EXIT_SUCCESS);
}
