#include "client/cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/help.h"
#include "client/cli/naming.h"
#include "client/cli/saved-view.h"
#include "client/connection/connection.h"
#include "common/clock.h"
#include "common/error.h"

/* With G_OPTION_FLAG_FILENAME, GLib passes a value unchanged instead of converting it from the
 * locale's character set. */
#define CALLBACK(function) G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, (function)

static gboolean take_filter(const char *flag, const char *value, void *data, GError **error)
{
    return filters_set(((struct options *)data)->filters, flag + strlen("--"), value,
                       clock_unix_ns(), error);
}

static gboolean take_switch(const char *flag, const char *, void *data, GError **error)
{
    return take_filter(flag, "true", data, error);
}

static gboolean take_grouping(const char *flag, const char *value, void *data, GError **error)
{
    if (!take_filter(flag, value, data, error))
        return FALSE;
    return ((struct options *)data)->filters->rows == ROWS_OF_FUNCTIONS ||
           error_set(error, ERROR_USAGE, "only `profctl functions` takes --by %s", value);
}

static gboolean take_view(const char *flag G_GNUC_UNUSED, const char *value, void *data,
                          GError **error)
{
    return saved_view_load(((struct options *)data)->filters, value, error);
}

static gboolean take_depth(const char *flag, const char *value, void *data, GError **error)
{
    guint64 depth;
    if (!g_ascii_string_to_unsigned(value, 10, 1, INT32_MAX, &depth, NULL)) {
        error_set(error, ERROR_USAGE, "%s takes a whole number from 1 up, not '%s'", flag, value);
        return FALSE;
    }
    ((struct options *)data)->limits.depth = (int)depth;
    return TRUE;
}

static gboolean take_percent(const char *flag, const char *value, void *data, GError **error)
{
    char *end;
    double percent = g_ascii_strtod(value, &end);
    if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100)) {
        error_set(error, ERROR_USAGE, "%s takes a percentage from 0 to 100, such as 0.5, not '%s'",
                  flag, value);
        return FALSE;
    }
    ((struct options *)data)->limits.min_percent = percent;
    return TRUE;
}

static gboolean take_nothing(const char *, const char *, void *, GError **)
{
    return TRUE;
}

/* A row without a `group` starts a heading in --help. */
struct shared_row {
    enum option_group group;
    GOptionEntry entry;
};

/* A verb's own flag replaces a shared one of the same name. */
static void add_rows(GArray *flags, unsigned groups, const struct shared_row *rows, size_t count)
{
    const char *heading = NULL;
    for (size_t i = 0; i < count; i++)
        if (!rows[i].group)
            heading = rows[i].entry.description;
        else if ((groups & rows[i].group) && !flags_find(flags, rows[i].entry.long_name))
            g_array_append_vals(flags, &(struct flag){rows[i].entry, heading}, 1);
}

static void add_choosing_flags(GArray *flags, unsigned groups, struct options *options)
{
    const struct shared_row rows[] = {
        {0, {.description = "Files"}},
        {OPTIONS_INPUT,
         {"input", 'i', 0, G_OPTION_ARG_FILENAME, &options->input,
          "Read a saved profile; - is standard input", "FILE"}},
        {OPTIONS_FILE,
         {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
          "Write a file, in the format of its extension", "FILE"}},
        {OPTIONS_FILE,
         {"format", 0, 0, G_OPTION_ARG_FILENAME, &options->format,
          "Write this format; without -o, to standard output", "NAME"}},
        {OPTIONS_FILE,
         {"no-source", 0, 0, G_OPTION_ARG_NONE, &options->no_source,
          "Leave source code out of a saved file", NULL}},
        {OPTIONS_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON", NULL}},
        {OPTIONS_FILTERS, {"view", 0, CALLBACK(take_view), "Apply saved filters", "FILE"}},
        {OPTIONS_FILTERS,
         {"save-view", 0, 0, G_OPTION_ARG_FILENAME, &options->save_view,
          "Save these filters as an editable file", "FILE"}},
        {OPTIONS_FILTERS,
         {"debug-dir", 0, CALLBACK(take_filter),
          "Also look for binaries and debug files in this folder", "DIR"}},

        {0, {.description = "Time"}},
        {OPTIONS_FILTERS,
         {"since", 0, CALLBACK(take_filter), "Only from this time on: 10m, 03:10, mark:NAME", "T"}},
        {OPTIONS_FILTERS, {"until", 0, CALLBACK(take_filter), "Only before this time", "T"}},
        {OPTIONS_FILTERS,
         {"exact", 0, 0, G_OPTION_ARG_NONE, &options->filters->exact,
          "Read full detail, however long it takes", NULL}},
        {OPTIONS_FILTERS,
         {"wall", 0, 0, G_OPTION_ARG_NONE, &options->filters->wall, "Count time spent waiting too",
          NULL}},
        {OPTIONS_FILTERS,
         {"no-idle", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, take_switch,
          "Like --wall, without threads that only wait for work", NULL}},
        {OPTIONS_FILTERS,
         {"reason", 0, CALLBACK(take_filter),
          "Only disk|lock|cpu|network|sleep|poll|pipe|child|page", "WHY"}},
        {OPTIONS_FILTERS,
         {"region", 0, CALLBACK(take_filter), "Only inside regions of this name", "NAME"}},
        {OPTIONS_FILTERS,
         {"slower-than", 0, CALLBACK(take_filter), "Only regions that took longer", "D"}},
        {OPTIONS_FILTERS,
         {"include-suspended", 0, 0, G_OPTION_ARG_NONE, &options->filters->include_suspended,
          "Include samples from while profiling was suspended", NULL}},

        {0, {.description = "Processes"}},
        {OPTIONS_FILTERS, {"pid", 'p', CALLBACK(take_filter), "Only this process", "N"}},
        {OPTIONS_FILTERS, {"tid", 't', CALLBACK(take_filter), "Only this thread", "N"}},
        {OPTIONS_FILTERS,
         {"process", 0, CALLBACK(take_filter), "Only processes of this name or label", "GLOB"}},
        {OPTIONS_FILTERS,
         {"thread", 0, CALLBACK(take_filter), "Only threads of this name", "GLOB"}},
        {OPTIONS_FILTERS, {"unit", 0, CALLBACK(take_filter), "Only this systemd unit", "GLOB"}},
        {OPTIONS_FILTERS,
         {"container", 0, CALLBACK(take_filter), "Only this container: its host name or id",
          "GLOB"}},
        {OPTIONS_FILTERS,
         {"cgroup", 0, CALLBACK(take_filter), "Only this cgroup and those below it", "GLOB"}},
        {OPTIONS_FILTERS, {"uid", 0, CALLBACK(take_filter), "Only this user's processes", "USER"}},
    };
    add_rows(flags, groups, rows, G_N_ELEMENTS(rows));
}

static void add_shaping_flags(GArray *flags, unsigned groups, struct options *options)
{
    const struct shared_row rows[] = {
        {0, {.description = "Stacks"}},
        {OPTIONS_FILTERS, {"focus", 0, CALLBACK(take_filter), "Only stacks that match", "PATTERN"}},
        {OPTIONS_FILTERS,
         {"hide", 0, CALLBACK(take_filter), "Leave out stacks that match", "PATTERN"}},
        {OPTIONS_FILTERS,
         {"collapse", 0, CALLBACK(take_filter), "Count its callees' time as its own", "PATTERN"}},
        {OPTIONS_FILTERS,
         {"skip", 0, CALLBACK(take_filter), "Leave out these frames; @std is standard libraries",
          "PATTERN"}},
        {OPTIONS_FILTERS,
         {"highlight", 0, CALLBACK(take_filter), "Colour paths that match; may end in =COLOUR",
          "PATTERN"}},
        {OPTIONS_FILTERS,
         {"show-runtime", 0, 0, G_OPTION_ARG_NONE, &options->filters->show_runtime,
          "Also show the interpreter's or the VM's own frames", NULL}},
        {OPTIONS_FILTERS,
         {"no-inline", 0, 0, G_OPTION_ARG_NONE, &options->filters->no_inline,
          "Count inlined frames as the function that holds them", NULL}},

        {0, {.description = "Rows"}},
        {OPTIONS_FILTERS,
         {"by", 0, CALLBACK(take_grouping),
          "Group by label|pid|thread|tid|unit|container|user|none", "WHAT"}},
        {OPTIONS_DEPTH,
         {"depth", 0, CALLBACK(take_depth), "Show N levels; processes are the first", "N"}},
        {OPTIONS_MIN,
         {"min", 0, CALLBACK(take_percent), "Leave out rows under this share of the time",
          "PERCENT"}},

        {0, {.description = "Other"}},
        {OPTIONS_SOCKET,
         {"socket", 0, 0, G_OPTION_ARG_FILENAME, &options->socket,
          "The daemon's socket, in place of PROFD_SOCKET", "PATH"}},
        {OPTIONS_FILTERS,
         {"stacks", 'g', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, take_nothing,
          "Changes nothing: stacks are always recorded", NULL}},
        {OPTIONS_FILTERS, {"call-graph", 0, CALLBACK(take_nothing), "Changes nothing", "MODE"}},
        {OPTIONS_SOCKET,
         {"help", 'h', 0, G_OPTION_ARG_NONE, &options->help, "Explain the common options", NULL}},
        {OPTIONS_SOCKET,
         {"help-all", 0, 0, G_OPTION_ARG_NONE, &options->help_all, "Explain every option", NULL}},
    };
    add_rows(flags, groups, rows, G_N_ELEMENTS(rows));
}

static GArray *list_flags(const struct usage *usage, struct options *options)
{
    GArray *flags = g_array_new(FALSE, FALSE, sizeof(struct flag));
    for (const GOptionEntry *own = usage->entries; own && own->long_name; own++)
        g_array_append_vals(flags, &(struct flag){*own, NULL}, 1);
    add_choosing_flags(flags, usage->groups, options);
    add_shaping_flags(flags, usage->groups, options);
    return flags;
}

/* Stores the value of each flag in `words`, which command_line_split() has written. */
static bool apply_flags(const GArray *flags, char ***words, struct options *options, GError **error)
{
    GOptionGroup *group = g_option_group_new("main", "", "", options, NULL);
    for (guint i = 0; i < flags->len; i++)
        g_option_group_add_entries(
            group,
            (GOptionEntry[]){g_array_index(flags, struct flag, i).entry, G_OPTION_ENTRY_NULL});
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_main_group(context, group);
    g_option_context_set_help_enabled(context, FALSE);
    return g_option_context_parse_strv(context, words, error);
}

static bool check_arguments(const struct usage *usage, char **arguments, GError **error)
{
    guint count = g_strv_length(arguments);
    if (count < usage->argument_count)
        return error_set(error, ERROR_USAGE, "missing %s: see `%s --help`", usage->arguments,
                         g_get_prgname());
    if (count == usage->argument_count || usage->takes_command || usage->takes_more)
        return true;
    const char *extra = arguments[usage->argument_count];
    if ((usage->groups & OPTIONS_INPUT) && !usage->takes_input &&
        g_file_test(extra, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_USAGE, "unexpected argument '%s': to read it, use `-i %s`",
                         extra, extra);
    return error_set(error, ERROR_USAGE, "unexpected argument '%s': see `%s --help`", extra,
                     g_get_prgname());
}

static bool is_input(const char *path, const char *input)
{
    struct stat written;
    struct stat source;
    return input && stat(path, &written) == 0 && S_ISREG(written.st_mode) &&
           (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source) : stat(input, &source)) == 0 &&
           written.st_dev == source.st_dev && written.st_ino == source.st_ino;
}

static bool save_view(const struct usage *usage, const struct options *options, GError **error)
{
    bool overwrites = is_input(options->save_view, options->input);
    for (char **argument = options->arguments; usage->compares && *argument; argument++)
        overwrites |= is_input(options->save_view, *argument);
    if (overwrites)
        return error_set(
            error, ERROR_USAGE,
            "--save-view would overwrite the profile %s: give a name such as mine.view",
            options->save_view);
    return saved_view_save(options->filters, options->save_view, error);
}

static bool check_debug_dirs(const GPtrArray *folders, GError **error)
{
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        g_autofree char *inside = g_build_filename(folder, ".", NULL);
        if (access(inside, R_OK) != 0)
            return error_set(error, ERROR_USAGE,
                             "--debug-dir takes a folder, and cannot read '%s': %s", folder,
                             g_strerror(errno));
    }
    return true;
}

/* The table of `--depth 1` has no functions, but `record` also saves them. */
static void decide_on_names(const struct usage *usage, struct options *options)
{
    bool has_patterns = options->filters->patterns->len;
    bool lists_roots = options->limits.depth == 1 && options->filters->by != GROUP_BY_NONE &&
                       !options->output && !options->format;
    bool shows_names = has_patterns || !(usage->lists_no_functions || lists_roots);
    options->needs_names = shows_names || usage->records;
    options->warns_of_names = shows_names && !usage->compares;
}

struct options *options_parse(const struct usage *usage, int, char **argv, GError **error)
{
    scoped(options) options = g_new0(struct options, 1);
    options->filters = filters_new();
    options->limits.min_percent = -1;

    g_autoptr(GArray) flags = list_flags(usage, options);
    g_auto(CommandLine) line = {0};
    if (!command_line_split(&line, flags, argv, usage->takes_command, error) ||
        !apply_flags(flags, &line.flags, options, error))
        return NULL;
    if (options->help || options->help_all) {
        help_print(usage, flags, options->help_all);
        exit(command_finish(EXIT_SUCCESS));
    }
    options->arguments = g_steal_pointer(&line.arguments);
    char **arguments = options->arguments;
    if (usage->takes_input && !options->input && *arguments) {
        options->input = *arguments;
        memmove(arguments, arguments + 1, g_strv_length(arguments) * sizeof *arguments);
    }
    if (!check_arguments(usage, options->arguments, error) ||
        !check_debug_dirs(options->filters->debug_dirs, error))
        return NULL;
    if (options->filters->slower_than && !options->filters->regions->len && !usage->lists_regions)
        return error_set(error, ERROR_USAGE,
                         "--slower-than needs --region NAME: `profctl regions` lists the names");
    if (options->save_view && !save_view(usage, options, error))
        return NULL;
    options->filters->wall |= usage->implies_wall;
    if (!usage->ranks_functions) { /* these came from a view file */
        options->filters->rows = ROWS_OF_FUNCTIONS;
        options->filters->sorts_by_total = false;
    }
    if (!options->socket)
        options->socket = g_strdup(connection_default_socket());
    decide_on_names(usage, options);
    options->records = usage->records;
    options->progress = progress_new(false);
    options->namer = namer_new(NAMER_FOR_ONE_ANSWER, options->filters->debug_dirs,
                               g_getenv("DEBUGINFOD_URLS"), naming_listener(options->progress));
    return g_steal_pointer(&options);
}

void options_free(struct options *options)
{
    if (!options)
        return;
    g_clear_pointer(&options->namer, namer_free);
    progress_free(options->progress);
    g_strfreev(options->arguments);
    g_free(options->socket);
    g_free(options->input);
    g_free(options->output);
    g_free(options->format);
    g_free(options->save_view);
    filters_free(options->filters);
    g_free(options);
}

bool options_check_source_folders(char **folders, GError **error)
{
    for (char **folder = folders; folder && *folder; folder++)
        if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
            return error_set(error, ERROR_USAGE,
                             "--source-path takes a folder, and '%s' is not a folder", *folder);
    return true;
}

char *options_source_flags(const struct options *options)
{
    if (!options->input && strcmp(options->socket, connection_default_socket()) == 0)
        return NULL;
    const char *path = options->input ?: options->socket;
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+")];
    g_autofree char *word = is_plain ? g_strdup(path) : g_shell_quote(path);
    return g_strconcat(options->input ? " -i " : " --socket ", word, NULL);
}
