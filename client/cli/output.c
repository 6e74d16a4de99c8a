#include "client/cli/output.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/atomic-file.h"
#include "client/cli/command.h"
#include "client/cli/export-format.h"
#include "client/cli/show.h"
#include "client/connection/interrupts.h"
#include "client/model/time-range.h"
#include "client/present/format.h"
#include "client/present/view-description.h"
#include "client/source/excerpts.h"
#include "common/error.h"

struct output {
    const struct options *options;
    enum output_keeping keeping;
    const struct export_format *format; /* NULL for the call tree */
    const char *path;                   /* NULL for standard output */
};

/* True for "-", and for a path such as /dev/stdout, which must be written to and not replaced. */
static bool is_stdout(const char *path)
{
    struct stat named;
    struct stat ours;
    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
                                      named.st_dev == ours.st_dev && named.st_ino == ours.st_ino);
}

static bool choose_format(struct output *output, GError **error)
{
    const struct options *options = output->options;
    if (options->json)
        return error_set(error, ERROR_USAGE,
                         "--json does not go with -o or --format: to save JSON, use `> FILE`");
    if (options->output && !*options->output)
        return error_set(error, ERROR_USAGE, "the name after -o is empty: give a file's name");
    output->format = options->format ? export_format_by_name(options->format, error)
                                     : export_format_by_path(options->output, error);
    if (!output->format)
        return false;
    if (options->output && !is_stdout(options->output)) {
        output->path = options->output;
        return atomic_file_check(output->path, error);
    }
    if (output->format->binary && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_USAGE, "the %s format is not for a terminal: add `-o FILE%s`",
                         output->format->name, output->format->extension);
    return true;
}

struct output *output_new(const struct options *options, enum output_keeping keeping,
                          GError **error)
{
    scoped(output) output = g_new0(struct output, 1);
    output->options = options;
    output->keeping = keeping;
    if ((options->output || options->format) && !choose_format(output, error))
        return NULL;
    return g_steal_pointer(&output);
}

void output_free(struct output *output)
{
    g_free(output);
}

enum input_need output_need(const struct output *output)
{
    return output->format ? output->format->need : INPUT_STACKS;
}

bool output_owns_stdout(const struct output *output)
{
    return output->options->json || (output->format && !output->path);
}

/* Waiting for names or source can take long. If the samples exist nowhere else, a signal must end
 * only that wait. Returns NULL otherwise. */
static struct interrupts *hold_signals(const struct output *output)
{
    return output->keeping == OUTPUT_KEEP_PROFILE ? interrupts_catch(NULL) : NULL;
}

static struct excerpt_counts write_format(const struct output *output,
                                          const struct export_format *format,
                                          const struct view *view, FILE *file)
{
    struct excerpt_counts counts = {0};
    if (format->write) {
        format->write(file, view);
        return counts;
    }
    const struct options *options = output->options;
    struct interrupts *held = hold_signals(output);
    g_autoptr(GArray) excerpts =
        options->no_source ? NULL : excerpts_collect(view, options->namer, &counts);
    interrupts_free(held);
    format->write_with_source(file, view, excerpts);
    return counts;
}

static bool save(const struct output *output, const struct export_format *format,
                 const struct view *view, const char *path, const char *backup_path, GError **error)
{
    scoped(atomic_file) file = atomic_file_open(path, backup_path, error);
    if (!file)
        return false;
    struct excerpt_counts counts = write_format(output, format, view, atomic_file_stream(file));
    off_t bytes = ftello(atomic_file_stream(file));
    if (!atomic_file_commit(file, error))
        return false;

    g_autofree char *amount = view_description_amount(view);
    g_autofree char *size = bytes > 0 ? g_strdup_printf(" (%s)", format_size(bytes).text) : NULL;
    command_note("Saved %s%s: %s, with %s.", path, size ?: "", amount, format->content);
    if (counts.functions)
        command_note("It also holds the source code of %s; --no-source leaves that out.",
                     format_counted(counts.functions, "function", "functions").text);
    if (counts.edited_scripts)
        command_note("It leaves out the source of %s edited after the program started, because "
                     "lines that have moved may hold keys.",
                     format_counted(counts.edited_scripts, "script", "scripts").text);
    return true;
}

int output_present_view(struct output *output, const struct view *view, const char *origin)
{
    if (!output->format) {
        show_tree(output->options, view, origin, false);
        return EXIT_SUCCESS;
    }

    g_autoptr(GError) error = NULL;
    if (!output->path)
        write_format(output, output->format, view, stdout);
    else if (!save(output, output->format, view, output->path, NULL, &error))
        return command_fail(error);
    g_auto(GStrv) caveats = view_description_caveats(view);
    for (char **caveat = caveats; *caveat; caveat++)
        command_warn("%s", *caveat);
    show_why_empty(view);
    return EXIT_SUCCESS;
}

/* Saves the profile unfiltered, so that the user can ask other questions without recording
 * again. */
static bool keep_profile(const struct output *output, const struct profile *profile)
{
    g_autoptr(GError) error = NULL;
    scoped(filters) none = filters_new();
    none->include_suspended = true;
    scoped(view) view = view_new(profile, none, (struct range){0, INT64_MAX}, &error);
    if (view && save(output, export_format_by_name("profd", NULL), view, DEFAULT_PROFILE,
                     DEFAULT_PROFILE ".old", &error))
        return true;
    command_warn("the samples were not kept: %s", error->message);
    return false;
}

static int present_filtered(struct output *output, const struct profile *profile,
                            const char *origin)
{
    const struct filters *filters = output->options->filters;
    g_autoptr(GError) error = NULL;
    struct range range;
    if (!time_range_resolve(filters, (struct range){profile->since_ns, profile->until_ns}, profile,
                            &range, &error))
        return command_fail(error);
    scoped(view) view = view_new(profile, filters, range, &error);
    if (view)
        show_warnings(output->options, view, origin);
    return view ? output_present_view(output, view, origin) : command_fail(error);
}

int output_present(struct output *output, struct profile *profile, const char *origin)
{
    struct interrupts *held = hold_signals(output);
    namer_improve(output->options->namer, profile, NULL);
    interrupts_free(held);
    if (output->keeping == OUTPUT_ONLY)
        return present_filtered(output, profile, origin);

    /* Block SIGPIPE, so that the samples are still saved if the reader exits early, as `head`
     * does. */
    sigset_t broken_pipe;
    sigset_t earlier;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, &earlier);
    int status = present_filtered(output, profile, origin);
    bool keeps = !output->format || status != EXIT_SUCCESS;
    if (!output->format && !output->options->json && profile->totals.samples)
        command_note("%s", "");
    if (keeps && keep_profile(output, profile))
        command_note("Next: profctl functions -i " DEFAULT_PROFILE);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    return status;
}
