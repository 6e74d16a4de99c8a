/* profctl source: which lines of a function take the time? */
#include <grp.h>
#include <stdlib.h>

#include "client/analysis/function-lookup.h"
#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/source-json.h"
#include "client/output/text/source-text.h"
#include "client/present/debug-info-reasons.h"
#include "client/source/disassembly.h"
#include "client/source/finder.h"
#include "common/error.h"

#define NOBODY 65534
/* The most binaries that --asm reads. History can hold many builds of one program. */
#define BUILDS_MAX 8

static const char *why_no_lines(const struct dictionary *dictionary,
                                const struct function_heat *function)
{
    if (!function->locations->len)
        return "it is not code";
    const struct location_heat *first =
        &g_array_index(function->locations, struct location_heat, 0);
    uint32_t module = dictionary_location(dictionary, first->location)->module;
    const struct module_entry *entry = dictionary_module(dictionary, module);
    if (entry->kind == MODULE_SCRIPT && entry->file_id != FILE_ID_PLACEHOLDER &&
        entry->language == LANGUAGE_JAVA)
        return "it is a native method, or its class is <generated> or was compiled without line "
               "numbers; `profctl callers` shows who calls it";
    if (entry->kind == MODULE_SCRIPT ||
        (entry->kind == MODULE_ANONYMOUS && entry->file_id == FILE_ID_PLACEHOLDER))
        return "it has no file; `profctl callers` shows who calls it";
    if (entry->kind == MODULE_KERNEL && entry->build_id)
        return "install the kernel's debug package, or give --debug-dir a folder with its vmlinux";
    if (entry->kind != MODULE_FILE)
        return "it is in the kernel or was generated at run time; `profctl callers` shows who "
               "calls it";
    enum debug_info reason = dictionary_function(dictionary, first->source.function)->debug_info;
    if (reason == DEBUG_INFO_PRESENT || debug_info_lacks_only_inlines(reason))
        return "its debug information has no lines for this code; for future samples, build with "
               "-g";
    return debug_info_reason(reason)
               ?: "it has no debug information; install its debug package (-dbgsym, -debuginfo), "
                  "set DEBUGINFOD_URLS or give --debug-dir, or else build with -g and record "
                  "again. --asm works without";
}

static void warn_of_missing_source(const struct view *view, const struct listing *listing)
{
    if (!listing->files->len)
        command_warn("%s has no source lines: %s",
                     function_label(view_function(view, listing->function->function)),
                     why_no_lines(view->profile->dictionary, listing->function));
    for (guint i = 0; i < listing->files->len; i++) {
        const struct listing_file *file = &g_array_index(listing->files, struct listing_file, i);
        if (file->source->problem)
            command_warn("%s", file->source->problem);
        else if (file->source->newer_than_module && file->heat->is_script)
            command_warn("%s was edited after a process that ran it started, so its lines may have "
                         "moved: restart the program, or name the right version's folder with "
                         "--source-path DIR",
                         file->source->path ?: file->path);
        else if (file->source->newer_than_module)
            command_warn("%s is newer than the binary, so its lines may have moved: rebuild and "
                         "record again, or name the right version's folder with --source-path DIR",
                         file->source->path ?: file->path);
    }
}

/* Root must never parse a profiled file, so this switches to the user nobody. Call it after all
 * files have been read. */
static bool drop_root(GError **error)
{
    if (geteuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0))
        return true;
    return error_from_errno(error, "cannot give up root's rights to read the binary");
}

/* Disassembles the function in each build of its binary that can be read. If any build cannot be
 * read, it fails with the first such error. */
static bool add_instructions(struct listing *listing, const struct dictionary *dictionary,
                             struct source_finder *finder, GError **error)
{
    const GArray *files = listing->function->files;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct module_files builds[BUILDS_MAX];
    size_t count = 0;
    uint32_t modules[BUILDS_MAX] = {0};
    for (guint i = 0; i < files->len; i++) {
        uint32_t module = g_array_index(files, struct file_heat, i).module;
        GError **first = *error ? NULL : error;
        if (!g_hash_table_add(seen, GUINT_TO_POINTER(module)))
            continue;
        if (dictionary_module(dictionary, module)->kind == MODULE_SCRIPT)
            error_set(first, ERROR_FAILED,
                      "--asm does not apply to a script or to Java, whose code is in no file: "
                      "leave it out");
        else if (dictionary_module(dictionary, module)->kind != MODULE_FILE)
            error_set(first, ERROR_FAILED, "this code is not in a file: leave out --asm");
        else if (count == BUILDS_MAX)
            error_set(first, ERROR_FAILED, "over %d builds ran: choose with --pid", BUILDS_MAX);
        else if (source_finder_read_binary(finder, module, &builds[count], first))
            modules[count++] = module;
    }
    bool is_safe = drop_root(*error ? NULL : error);
    for (size_t i = 0; i < count; i++) {
        if (is_safe)
            disassembly_add(listing, dictionary, modules[i], &builds[i], *error ? NULL : error);
        module_files_clear(&builds[i]);
    }
    return !*error;
}

static void show_listing(const struct options *options, const struct input *input,
                         const struct listing *listing)
{
    struct terminal terminal = terminal_of(stdout);
    if (options->json) {
        source_json_print(stdout, input->view, input->origin, options->arguments[0], listing);
        show_why_empty(input->view);
    } else if (show_header(&terminal, input->view, input->origin) && listing) {
        source_text_print(&terminal, input->view, listing);
    }
}

static int show_function(const struct options *options, const struct input *input, char **folders,
                         bool with_instructions)
{
    const struct view *view = input->view;
    g_autoptr(GError) error = NULL;
    uint32_t function =
        view->summary.samples ? function_lookup(view, options->arguments[0], &error) : 0;
    if (error && error->domain != FUNCTION_LEFT_OUT)
        return command_fail(error);
    if (!function) {
        show_listing(options, input, NULL);
        if (error)
            command_note("%s", error->message);
        return EXIT_SUCCESS;
    }

    show_folding_warning(view, function);
    g_autoptr(GPtrArray) measured = lines_measure(view, &function, 1);
    scoped(source_finder) finder = source_finder_new(
        view, (struct source_places){.folders = folders, .namer = options->namer});
    scoped(listing) listing = source_finder_list(finder, measured->pdata[0]);
    if (with_instructions && !add_instructions(listing, view->profile->dictionary, finder, &error))
        g_prefix_error(&error, "cannot show instructions: ");
    show_listing(options, input, listing);
    warn_of_missing_source(view, listing);
    return error ? command_fail(error) : EXIT_SUCCESS;
}

int command_source(int argc, char **argv)
{
    gboolean with_instructions = FALSE;
    g_auto(GStrv) folders = NULL;
    const GOptionEntry entries[] = {
        {"asm", 0, 0, G_OPTION_ARG_NONE, &with_instructions, "Also show its instructions", NULL},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &folders,
         "Look here for files that have moved, and for Java's", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "FUNCTION",
        .argument_count = 1,
        .summary = "Shows a function's source, with the time of each line.",
        .examples = "  profctl source parse_row -i profile.profd\n"
                    "  profctl source parse_row --asm --source-path ~/src/shop --since 10m",
        .groups = OPTIONS_VIEW,
        .entries = entries,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options && options_check_source_folders(folders, &error)
                              ? input_open(options, &error)
                              : NULL;
    if (!input)
        return command_fail(error);
    return input_finish(input, show_function(options, input, folders, with_instructions));
}
