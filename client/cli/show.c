#include "client/cli/show.h"

#include "client/analysis/libprofd-warning.h"
#include "client/cli/command.h"
#include "client/cli/misspelling.h"
#include "client/cli/naming.h"
#include "client/output/json/tree-json.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/tree-text.h"
#include "client/present/debug-info-reasons.h"
#include "client/present/format.h"
#include "client/present/pattern-warning.h"
#include "client/present/view-description.h"

bool show_header(const struct terminal *terminal, const struct view *view, const char *origin)
{
    summary_text_print(terminal, view, origin);
    if (view->summary.samples)
        fputc('\n', terminal->file);
    show_why_empty(view);
    return view->summary.samples;
}

void show_why_empty(const struct view *view)
{
    if (view->summary.samples)
        return;
    g_autofree char *reason = view_description_why_empty(view);
    command_note("%s", reason);
    if (view->summary.thinning.hides_selection || view->summary.thinning.merged_regions)
        return;
    if (!view->profile->from_file && !view->filters->wall && view->summary.data_ns &&
        view->profile->extent != EXTENT_RUN && !selection_is_empty(view->filters->selection))
        command_note("A program that hangs uses no CPU: `profctl waits` shows where it waited.");
}

static void show_libprofd_warning(const struct view *view)
{
    g_autoptr(GPtrArray) processes = libprofd_warning_find_processes(view);
    if (!processes->len)
        return;
    const struct process_entry *first = processes->pdata[0];
    struct short_text others =
        format_counted(processes->len - 1, "other process", "other processes");
    command_warn("%s (pid %u)%s%s loaded libprofd but never connected, so any marks, regions and "
                 "suspensions are missing: run it with PROFD_DEBUG=1 to see why",
                 dictionary_string(view->profile->dictionary, process_entry_label(first)),
                 first->pid, processes->len > 1 ? " and " : "",
                 processes->len > 1 ? others.text : "");
}

void show_folding_warning(const struct view *view, uint32_t function)
{
    if (view_folds(view, view_function(view, function)))
        command_warn("%s is " FOLDED_CODE, function_label(view_function(view, function)));
}

bool show_naming_advice(const struct options *options, const struct view *view)
{
    g_autofree char *advice = naming_advice(view, namer_has_servers(options->namer));
    if (advice)
        command_warn("%s", advice);
    return advice != NULL;
}

void show_warnings(const struct options *options, const struct view *view, const char *origin)
{
    bool is_history = !view->profile->from_file && !options->records;
    misspelling_warn(view, origin, is_history ? options->socket : NULL);
    show_libprofd_warning(view);
    if (options->filters->wall && !view->profile->wall)
        command_warn("%s has no waits: %s", origin,
                     view->profile->from_file ? "it was saved without --wall"
                                              : "upgrade profd, and restart it");
    if (options->warns_of_names)
        show_naming_advice(options, view);
    /* A tree that lacks only inlined frames looks whole, so its header says so. JSON has none. */
    for (enum debug_info reason = 0; reason < DEBUG_INFO_COUNT; reason++) {
        g_autofree char *line = debug_info_lacks_only_inlines(reason) && !options->json
                                    ? NULL
                                    : debug_info_reason_describe(view, reason);
        if (line)
            command_warn("%s", line);
    }
    for (guint i = view->profile->patterns->len; i < view->patterns->len; i++) {
        g_autofree char *warning = pattern_warning(view, i, origin);
        if (warning)
            command_warn("%s", warning);
    }
}

void show_idle_hint(const struct view *view)
{
    /* --tid and a range select one stall, which looks idle without the thread's other waits. */
    if (!view->filters->selection->tids->len &&
        view->summary.idle_ns > view_path(view, 0)->total_ns / 2)
        command_note("%s of this time is threads waiting for work: --no-idle leaves that out, and "
                     "`profctl waits` ranks the rest.",
                     format_percent(view->summary.idle_ns, view_path(view, 0)->total_ns).text);
}

void show_tree(const struct options *options, const struct view *view, const char *origin,
               bool inverted)
{
    struct terminal terminal = terminal_of(stdout);
    if (options->json) {
        tree_json_print(stdout, view, origin, inverted, options->limits);
        show_why_empty(view);
    } else if (show_header(&terminal, view, origin)) {
        tree_text_print(&terminal, view, inverted, options->limits);
        show_idle_hint(view);
    }
}
