#include "client/cli/show.h"

#include "client/analysis/libprofd-warning.h"
#include "client/analysis/unused-debug-data.h"
#include "client/cli/command.h"
#include "client/cli/naming.h"
#include "client/output/json/tree-json.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/tree-text.h"
#include "client/present/format.h"
#include "client/present/view-description.h"

#define FOLDED_CODE \
    "the runtime's own code, which is folded around its program's frames: --show-runtime shows it"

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
                 dictionary_string(view->profile->dictionary, first->name), first->pid,
                 processes->len > 1 ? " and " : "", processes->len > 1 ? others.text : "");
}

static void show_unused_debug_data(const struct view *view, enum debug_info reason,
                                   const char *explanation)
{
    g_autoptr(GPtrArray) modules = unused_debug_data_find(view, reason);
    if (!modules->len)
        return;
    struct short_text others = format_counted(modules->len - 1, "other file", "other files");
    command_warn("no %sinlined functions for %s%s%s: %s",
                 debug_info_lacks_only_inlines(reason) ? "" : "lines or ",
                 (const char *)modules->pdata[0], modules->len > 1 ? " and " : "",
                 modules->len > 1 ? others.text : "", explanation);
}

/* True if a step of the pattern fits a function that the view folds, and no other. */
static bool needs_folded_code(const struct view *view, const struct pattern *pattern)
{
    if (!view_folds_runtime(view))
        return false;
    g_autoptr(GPtrArray) unfolded = view_unfolded_code(view);
    for (guint step = 0; step < pattern->step_count; step++)
        if (pattern_closest_fit(pattern, step, unfolded) == FIT_NONE &&
            pattern_closest_fit(pattern, step, view_named_code(view)) != FIT_NONE)
            return true;
    return false;
}

static void show_pattern_warning(const struct view *view, guint index, const char *origin)
{
    const struct pattern *pattern = view->patterns->pdata[index];
    const char *flag = pattern_effect_name(pattern->effect);
    if (needs_folded_code(view, pattern))
        command_warn("--%s '%s' names " FOLDED_CODE, flag, pattern->text);
    else if (!view->tallies[index].matched)
        command_warn("--%s '%s' matches nothing in %s: %s%s", flag, pattern->text, origin,
                     pattern->step_count > 1
                         ? "each step must call the next directly, as `profctl tree` shows them"
                         : "it must fit a whole name or its last components, so add * or see "
                           "`profctl functions`",
                     view_folds_runtime(view) ? "; a runtime's own code needs --show-runtime" : "");
}

void show_folding_warning(const struct view *view, uint32_t function)
{
    if (view_folds(view, view_function(view, function)))
        command_warn("%s is " FOLDED_CODE, function_label(view_function(view, function)));
}

void show_warnings(const struct options *options, const struct view *view, const char *origin)
{
    show_libprofd_warning(view);
    g_autofree char *advice =
        options->needs_names ? naming_advice(view, namer_has_servers(options->namer)) : NULL;
    if (advice)
        command_warn("%s", advice);
    show_unused_debug_data(view, DEBUG_INFO_UNREADABLE,
                           "the debug information is damaged, or in a form that profd cannot read");
    show_unused_debug_data(view, DEBUG_INFO_STALE,
                           "the debug file belongs to another build; install the debug package of "
                           "the same version, or make the file again");
    show_unused_debug_data(view, DEBUG_INFO_NOT_READ,
                           "profd had not read the debug information yet, or the file had gone");
    show_unused_debug_data(
        view, DEBUG_INFO_TOO_LARGE,
        "the debug information does not fit in profd's memory; put the file on the "
        "root file system, and run `objcopy --decompress-debug-sections` on it");
    show_unused_debug_data(view, DEBUG_INFO_INLINES_MISSING,
                           "they are in a .dwo, .dwp or dwz file that profd did not find; put it "
                           "beside the program, or under --debug-dir");
    show_unused_debug_data(view, DEBUG_INFO_INLINES_STALE,
                           "the .dwo, .dwp or dwz file belongs to another build");
    show_unused_debug_data(view, DEBUG_INFO_INLINES_UNREADABLE,
                           "the .dwo, .dwp or dwz file is damaged, or too large");
    show_unused_debug_data(view, DEBUG_INFO_INLINES_UNKNOWN_GO,
                           "profd cannot read them from the tables of this version of Go; build "
                           "without -ldflags=-s and -w, and do not strip");
    const struct summary *summary = &view->summary;
    if (!summary->samples && !summary->hidden_samples && !summary->unfocused_samples)
        return;
    for (guint i = view->profile->patterns->len; i < view->patterns->len; i++)
        show_pattern_warning(view, i, origin);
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
    }
}
