#include "client/cli/export-format.h"

#include "client/output/export/export.h"
#include "client/output/html/report.h"
#include "common/error.h"

static const struct export_format formats[] = {
    {"profd", ".profd", "stacks, times, names and file paths", true, INPUT_SAVED,
     .write_with_source = export_profd},
    {"folded", ".folded", "names of processes and functions", false, INPUT_STACKS,
     .write = export_folded},
    {"html", ".html", "stacks, times, names and file paths", false, INPUT_EXPORT,
     .write_with_source = report_write},
    {"pprof", ".pb.gz", "stacks, names and file paths", true, INPUT_THREAD_STACKS,
     .write = export_pprof},
    {"firefox", ".firefox.json", "stacks, times, names and file paths", false, INPUT_EXPORT,
     .write = export_firefox},
};

char *export_format_list(void)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", formats[i].name,
                               formats[i].extension);
    return g_string_free(list, FALSE);
}

const struct export_format *export_format_by_name(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    g_autofree char *list = export_format_list();
    return error_set(error, ERROR_USAGE, "there is no format '%s': choose from %s", name, list);
}

const struct export_format *export_format_by_path(const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_has_suffix(lower, formats[i].extension))
            return &formats[i];
    g_autofree char *list = export_format_list();
    return error_set(error, ERROR_USAGE,
                     "cannot tell a format from the name '%s': use the extension or --format of "
                     "one of %s",
                     path, list);
}
