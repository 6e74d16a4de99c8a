#include "client/cli/input.h"

#include <fcntl.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/event-lookup.h"
#include "client/cli/history-progress.h"
#include "client/cli/output.h"
#include "client/cli/show.h"
#include "client/connection/history.h"
#include "client/model/time-range.h"
#include "common/error.h"
#include "common/protocol.h"
#include "common/stream/stream-file.h"

/* These limits bound the time that reading a file takes. The profile's memory limit is not enough:
 * empty records use no memory, so a small compressed file of them could take hours to read. */
#define FILE_MAX_RECORDS (1u << 22)
#define FILE_MAX_UNPACKED_BYTES (UINT64_C(2) << 30)

static bool check_size(const struct file_reader *reader, uint32_t records, GError **error)
{
    if (records > FILE_MAX_RECORDS)
        return error_set(error, ERROR_DAMAGED,
                         "damaged: too many records, of which the limit is %u", FILE_MAX_RECORDS);
    return file_reader_unpacked_bytes(reader) <= FILE_MAX_UNPACKED_BYTES ||
           error_set(error, ERROR_DAMAGED, "damaged: it unpacks to over the limit of %u GiB",
                     (unsigned)(FILE_MAX_UNPACKED_BYTES >> 30));
}

static void read_records(struct profile *profile, int fd, GError **error)
{
    scoped(file_reader) reader = file_reader_new(fd);
    uint32_t count = 0;
    for (const Profd__Record *record; (record = file_reader_next(reader, error));)
        if (!check_size(reader, ++count, error) || !profile_add_record(profile, record, error))
            return;
    if (!*error && !profile->ended)
        error_set(error, ERROR_CUT_SHORT, "the file is cut short");
}

static bool read_file(struct input *input, const struct options *options, struct range *range,
                      GError **error)
{
    bool is_stdin = strcmp(options->input, "-") == 0;
    input->origin = is_stdin ? "standard input" : options->input;
    scoped_fd int fd = is_stdin ? dup(STDIN_FILENO) : open(options->input, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, ERROR_FAILED, "cannot read %s: %s; check the name", input->origin,
                         g_strerror(errno));

    input->profile = profile_new();
    input->profile->from_file = true;
    input->profile->wants_waits = options->filters->wall;
    read_records(input->profile, fd, &input->damage);
    g_prefix_error(&input->damage, "%s: ", input->origin);
    if (!input->profile->started) {
        g_propagate_error(error, g_steal_pointer(&input->damage));
        return false;
    }
    if (options->filters->exact && profile_is_thinned(input->profile))
        return error_set(error, ERROR_FAILED,
                         "%s was saved from thinned history: drop --exact, or save the range again "
                         "with `profctl dump --exact`",
                         input->origin);
    struct range data = {input->profile->since_ns, input->profile->until_ns};
    return time_range_resolve(options->filters, data, input->profile, range, error);
}

static bool resolve_in_history(const struct options *options, int64_t now_ns, struct range *range,
                               GError **error)
{
    const struct filters *filters = options->filters;
    const struct time_spec *ends[] = {filters->since, filters->until};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        if (ends[i] && ends[i]->kind == TIME_SPEC_AFTER_START)
            return error_set(error, ERROR_USAGE,
                             "'%s' counts from the start of a file: add -i FILE, or drop the + to "
                             "count back from now",
                             ends[i]->text);

    scoped(profile) outline = NULL;
    if (!event_lookup(options->socket, filters, 1, now_ns, &outline, error))
        return false;
    if (!time_range_resolve(filters, (struct range){0, now_ns}, outline, range, error))
        return false;
    if (!filters->since)
        range->since_ns = MIN(range->until_ns, now_ns) - INPUT_LOOK_BACK_NS;
    return true;
}

/* Adds the totals of the time that the input's waits cover. If that fails, drops the waits too,
 * because alone they would show a machine on which nothing ran. */
static void fetch_totals(struct input *input, const struct options *options,
                         struct history_request request)
{
    request.detail = DETAIL_TOTALS;
    request.enough_samples = HISTORY_ENOUGH_TOTALS;
    request.until_ns = MAX(input->profile->until_ns, 1);
    struct history_job job = {.request = request};
    history_progress_fetch(options, &job, 1);
    input->totals = job.profile;
    if (!job.error)
        return;
    g_clear_error(&input->damage);
    input->damage = job.error;
    if (!input->totals)
        g_clear_pointer(&input->profile, profile_free);
}

/* `asked` is the range for the request, and `shown` that for the view. */
static void fetch(struct input *input, const struct options *options, enum input_need need,
                  struct range asked, struct range shown, int64_t now_ns)
{
    struct history_job job = input_job(options->filters, need, asked, shown, now_ns);
    history_progress_fetch(options, &job, 1);
    input->profile = job.profile;
    input->damage = job.error;
    if (job.request.detail == DETAIL_TOTALS)
        input->totals = input->profile;
    else if (input->profile && input_need_is_totals(need, asked, now_ns))
        fetch_totals(input, options, job.request);
}

static bool read_history(struct input *input, const struct options *options, enum input_need need,
                         struct range *range, GError **error)
{
    input->origin = "history";
    int64_t now_ns = clock_unix_ns();
    if (!resolve_in_history(options, now_ns, range, error))
        return false;

    /* In a request, 0 means "no limit", so real times are clamped to at least 1. An end of "now" is
     * sent as 0, because only the daemon knows the time of its latest sample. */
    bool until_now = range->until_ns >= now_ns;
    struct range asked = {CLAMP(range->since_ns, 1, now_ns),
                          until_now ? 0 : MAX(range->until_ns, 1)};
    /* If the range ends at a mark, ask for 1 ns more, so that the reply includes that mark. */
    if (!until_now && options->filters->until && options->filters->until->kind == TIME_SPEC_MARK)
        asked.until_ns++;
    if (until_now)
        range->until_ns = INT64_MAX;
    fetch(input, options, need, asked, *range, now_ns);
    if (!input->profile) {
        g_propagate_error(error, g_steal_pointer(&input->damage));
        return false;
    }
    return true;
}

/* Adds a hint to the error. A user who has just run `profctl record` and then forgets -i would
 * otherwise be told only that the daemon is not running. */
static void suggest_saved_profile(const struct options *options, GError *error)
{
    if (g_strcmp0(options->input, DEFAULT_PROFILE) == 0 ||
        (options->input && g_strv_contains((const char **)options->arguments, options->input)) ||
        g_error_matches(error, PROFD_ERROR, ERROR_USAGE) ||
        !g_file_test(DEFAULT_PROFILE, G_FILE_TEST_IS_REGULAR))
        return;
    g_autofree char *cause = error->message;
    error->message = g_strconcat(cause, "; or read the profile here: -i " DEFAULT_PROFILE, NULL);
}

static bool add_view(struct input *input, const struct options *options, struct range range,
                     GError **error)
{
    if (options->needs_names)
        namer_improve(options->namer, input->profile, options->filters->selection);
    input->view = view_new(input->profile, options->filters, range, error);
    if (input->view)
        show_warnings(options, input->view, input->origin);
    return input->view != NULL;
}

struct input *input_open(const struct options *options, GError **error)
{
    return input_open_for(options, INPUT_STACKS, error);
}

struct input *input_open_for(const struct options *options, enum input_need need, GError **error)
{
    scoped(input) input = g_new0(struct input, 1);
    struct range range = {0};
    GError *cause = NULL;
    if (!(options->input ? read_file(input, options, &range, &cause)
                         : read_history(input, options, need, &range, &cause))) {
        if (!options->input || !input->profile || !input->profile->started)
            suggest_saved_profile(options, cause);
        g_propagate_error(error, cause);
        return NULL;
    }
    return add_view(input, options, range, error) ? g_steal_pointer(&input) : NULL;
}

void input_fetch_ranges(const struct options *options, const struct range *ranges, size_t count,
                        int64_t now_ns, struct input **inputs)
{
    g_autofree struct history_job *jobs = g_new(struct history_job, count);
    for (size_t i = 0; i < count; i++) {
        struct range asked = {MAX(ranges[i].since_ns, 1),
                              ranges[i].until_ns < now_ns ? ranges[i].until_ns : 0};
        jobs[i] = input_job(options->filters, INPUT_COMPARED, asked, ranges[i], now_ns);
    }
    history_progress_fetch(options, jobs, count);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = g_new(struct input, 1);
        *inputs[i] = (struct input){.profile = jobs[i].profile, .damage = jobs[i].error};
    }
}

bool input_view_range(struct input *input, const struct options *options, const char *origin,
                      struct range range, GError **error)
{
    input->origin = origin;
    if (!input->profile) {
        g_propagate_error(error, g_steal_pointer(&input->damage));
        return false;
    }
    g_prefix_error(&input->damage, "%s: ", origin);
    return add_view(input, options, range, error);
}

struct input *input_open_file(const struct options *options, char *argument, GError **error)
{
    struct options with_file = *options;
    with_file.input = argument;
    return input_open(&with_file, error);
}

void input_free(struct input *input)
{
    if (!input)
        return;
    view_free(input->view);
    if (input->totals != input->profile)
        profile_free(input->totals);
    profile_free(input->profile);
    g_clear_error(&input->damage);
    g_free(input);
}

int input_finish(const struct input *input, int status)
{
    if (!input->damage)
        return status;
    command_warn("%s; only the readable part is shown", input->damage->message);
    return status ?: EXIT_FAILURE;
}
