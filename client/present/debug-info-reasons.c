#include "client/present/debug-info-reasons.h"

#include "client/analysis/unused-debug-data.h"
#include "client/present/format.h"

static const char *const phrases[DEBUG_INFO_COUNT] = {
    [DEBUG_INFO_UNREADABLE] =
        "the debug information is damaged, or in a form that profd cannot read",
    [DEBUG_INFO_STALE] =
        "the debug file belongs to another build; install the debug package of the "
        "same version, or give --debug-dir a folder with the right file",
    [DEBUG_INFO_NOT_READ] = "profd had not read the debug information yet, or the file had gone; "
                            "give --debug-dir a folder that has it",
    [DEBUG_INFO_TOO_LARGE] =
        "the debug information does not fit in profd's memory; give "
        "--debug-dir a folder that has the file, and profctl reads it if it has a build-id",
    [DEBUG_INFO_INLINES_MISSING] = "they are in a .dwo, .dwp or dwz file that profd did not find; "
                                   "put it beside the program, or under --debug-dir",
    [DEBUG_INFO_INLINES_STALE] = "the .dwo, .dwp or dwz file belongs to another build",
    [DEBUG_INFO_INLINES_UNREADABLE] = "the .dwo, .dwp or dwz file is damaged, or too large",
    [DEBUG_INFO_INLINES_UNKNOWN_GO] = "profd cannot read them from the tables of this version of "
                                      "Go; build without -ldflags=-s and -w, and do not strip",
};

const char *debug_info_reason(enum debug_info reason)
{
    return phrases[reason];
}

char *debug_info_reason_describe(const struct view *view, enum debug_info reason)
{
    g_autoptr(GPtrArray) modules = phrases[reason] ? unused_debug_data_find(view, reason) : NULL;
    if (!modules || !modules->len)
        return NULL;
    struct short_text others = format_counted(modules->len - 1, "other file", "other files");
    return g_strdup_printf("no %sinlined functions for %s%s%s: %s",
                           debug_info_lacks_only_inlines(reason) ? "" : "lines or ",
                           (const char *)modules->pdata[0], modules->len > 1 ? " and " : "",
                           modules->len > 1 ? others.text : "", phrases[reason]);
}
