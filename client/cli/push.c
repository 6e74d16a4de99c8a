/* profctl push: checks the command line and then executes profd-push. profd-push is a separate
 * program because loading libcurl would slow the start of every verb. */
#include "client/cli/push.h"

#include "client/cli/command.h"
#include "client/cli/naming.h"
#include "client/model/time-range.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/error.h"

static bool parse_length(const char *flag, const char *text, int64_t *length_ns, GError **error)
{
    if (!duration_parse(text, length_ns, error))
        return false;
    return (*length_ns >= NS_PER_S && *length_ns <= 600 * NS_PER_S) ||
           error_set(error, ERROR_USAGE, "%s takes 1s to 10m", flag);
}

static bool check_time_spec(const struct time_spec *spec, GError **error)
{
    return !spec || (!spec->name && spec->kind != TIME_SPEC_AFTER_START) ||
           error_set(error, ERROR_USAGE, "push cannot start or stop at '%s': give a time",
                     spec->text);
}

static bool choose_times(struct push_options *options, GError **error)
{
    struct push_settings *settings = &options->settings;
    const struct filters *filters = settings->filters;
    int64_t now_ns = clock_unix_ns();
    struct range range;
    if (!parse_length("--interval", options->interval ?: "15s", &settings->interval_ns, error) ||
        !parse_length("--timeout", options->timeout ?: "30s", &settings->timeout_ns, error) ||
        !check_time_spec(filters->since, error) || !check_time_spec(filters->until, error) ||
        !time_range_resolve(filters, (struct range){0, now_ns}, NULL, &range, error))
        return false;
    settings->until_ns =
        filters->until || options->once ? CLAMP(range.until_ns, 1, INT64_MAX / 4) : INT64_MAX;
    /* If --until or --once puts the end at or before now, start one interval before the end.
     * Otherwise a first run would have nothing to send. */
    settings->since_ns =
        settings->until_ns <= now_ns ? MAX(settings->until_ns - settings->interval_ns, 1) : now_ns;
    if (filters->since)
        settings->since_ns = CLAMP(range.since_ns, 1, INT64_MAX / 4);
    return (settings->since_ns <= now_ns && settings->since_ns < settings->until_ns) ||
           error_set(error, ERROR_USAGE, "--since must be in the past, and before --until");
}

static struct options *parse_arguments(struct push_options *options, int argc, char **argv,
                                       GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"api", 0, 0, text, &options->api, "pyroscope or parca (pyroscope)", "NAME"},
        {"interval", 0, 0, text, &options->interval, "The length of each profile (15s)", "D"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->labels, "Add a label", "NAME=VALUE"},
        {"token-file", 0, 0, text, &options->token_file, "Send the bearer token in FILE", "FILE"},
        {"auth-user", 0, 0, text, &options->auth_user, "Send the token as NAME's password", "NAME"},
        {"tenant", 0, 0, text, &options->tenant, "Send this as X-Scope-OrgID", "NAME"},
        {"ca-file", 0, 0, text, &options->ca_file, "Trust only the CA certificates in FILE",
         "FILE"},
        {"timeout", 0, 0, text, &options->timeout, "The time limit for each request (30s)", "D"},
        {"cursor", 0, 0, text, &options->cursor_file, "Save the position reached in this file",
         "FILE"},
        {"debuginfod", 0, 0, text, &options->debuginfod_urls,
         "Servers of debug files; DEBUGINFOD_URLS is ignored", "URLS"},
        {"once", 0, 0, G_OPTION_ARG_NONE, &options->once, "Push up to now, and exit", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "URL",
        .argument_count = 1,
        .summary = "Sends history to Grafana Pyroscope or Parca, and resumes where it left off.",
        .examples = "  profctl push http://localhost:4040\n"
                    "  profctl push --api parca --since 30m --once http://localhost:7070",
        .groups = OPTIONS_SOCKET | OPTIONS_FILTERS,
        .entries = entries,
        .common_flags = "since until",
    };
    return options_parse(&usage, argc, argv, error);
}

struct push_options *push_options_parse(int argc, char **argv, GError **error)
{
    scoped(push_options) options = g_new0(struct push_options, 1);
    options->shared = parse_arguments(options, argc, argv, error);
    if (!options->shared)
        return NULL;
    if (options->shared->filters->wall)
        return error_set(error, ERROR_USAGE,
                         "push sends CPU time only: leave out --wall, --no-idle and --reason");
    options->namer =
        namer_new(NAMER_FOR_SERVICE, options->shared->filters->debug_dirs, options->debuginfod_urls,
                  naming_listener(options->shared->progress));
    options->settings = (struct push_settings){
        .url = options->shared->arguments[0],
        .api = options->api,
        .tenant = options->tenant,
        .auth_user = options->auth_user,
        .token_file = options->token_file,
        .ca_file = options->ca_file,
        .socket = options->shared->socket,
        .filters = options->shared->filters,
        .labels = options->labels,
        .namer = options->namer,
        .cursor_file = options->cursor_file,
        .warn = command_warn,
        .note = command_note,
    };
    return choose_times(options, error) ? g_steal_pointer(&options) : NULL;
}

void push_options_free(struct push_options *options)
{
    if (!options)
        return;
    g_clear_pointer(&options->namer, namer_free);
    options_free(options->shared);
    g_free(options->debuginfod_urls);
    g_free(options->api);
    g_free(options->tenant);
    g_free(options->auth_user);
    g_free(options->token_file);
    g_free(options->ca_file);
    g_free(options->cursor_file);
    g_free(options->interval);
    g_free(options->timeout);
    g_strfreev(options->labels);
    g_free(options);
}

int command_push(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    scoped(push_options) options = push_options_parse(argc, argv, &error);
    if (!options)
        return command_fail(error);

    /* profd-push is in profctl's folder, both in the build tree and when installed. */
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = self ? g_path_get_dirname(self) : g_strdup(PROFD_BINDIR);
    g_autofree char *program = g_build_filename(folder, "profd-push", NULL);
    g_autofree char **words = g_memdup2(argv, (argc + 1) * sizeof *argv);
    words[0] = program;
    execv(program, words);
    error_from_errno(&error, "install profd-push beside profctl: cannot run %s", program);
    return command_fail(error);
}
