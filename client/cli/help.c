#include "client/cli/help.h"

#include <stdio.h>
#include <string.h>

#include "client/cli/export-format.h"
#include "client/output/text/terminal.h"

#define FORM_COLUMNS 22
#define HEADING_COLUMNS 11
#define LINE_COLUMNS 80

#define COMMON_FLAGS \
    "input output json depth min since until wall pid process unit container by focus"

static const struct flag *flag_at(const GArray *flags, guint index)
{
    return &g_array_index(flags, struct flag, index);
}

static bool is_common(const struct usage *usage, const struct flag *flag)
{
    /* Such a verb has so few flags that all fit. */
    if (!flag->heading || !(usage->groups & OPTIONS_FILTERS))
        return true;
    g_auto(GStrv) names = g_strsplit(usage->common_flags ?: COMMON_FLAGS, " ", -1);
    return g_strv_contains((const char *const *)names, flag->entry.long_name);
}

static void explain(const GOptionEntry *entry)
{
    g_autoptr(GString) form = g_string_new(NULL);
    if (entry->short_name)
        g_string_printf(form, "-%c, ", entry->short_name);
    g_string_append_printf(form, "--%s", entry->long_name);
    if (entry->arg_description)
        g_string_append_printf(form, "=%s", entry->arg_description);
    printf("  %-*s  %s\n", FORM_COLUMNS, form->str, entry->description);
}

static void explain_groups(const struct usage *usage, const GArray *flags)
{
    const char *heading = NULL;
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flag_at(flags, i);
        if (is_common(usage, flag))
            continue;
        if (heading != flag->heading)
            printf("\n%s:\n", heading = flag->heading);
        explain(&flag->entry);
    }
}

static void list_groups(const struct usage *usage, const GArray *flags)
{
    const char *heading = NULL;
    int column = 0;
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = flag_at(flags, i);
        const char *name = flag->entry.long_name;
        if (is_common(usage, flag))
            continue;
        if (!heading)
            fputs("\nMore options, which --help-all explains:", stdout);
        if (heading != flag->heading || column + strlen(" --") + strlen(name) > LINE_COLUMNS)
            column =
                printf("\n  %-*s", HEADING_COLUMNS, heading != flag->heading ? flag->heading : "");
        heading = flag->heading;
        column += printf(" --%s", name);
    }
    if (heading)
        putchar('\n');
}

static void explain_values(void)
{
    puts("\nA time T is one of:\n"
         "  10s, 1.5m, 1h30m, 1d      that long ago; in a file, before its end\n"
         "  +2s                       after a file's start\n"
         "  03:10, 14:03:20.250       the latest such local time\n"
         "  2026-03-01T14:03, today, yesterday\n"
         "  mark:NAME, load:LIBRARY, start:PROCESS    the latest such event\n\n"
         "A PATTERN is one of:\n"
         "  Cart::add, add, 'read_*'  a function's name, its end, or a glob\n"
         "  module:GLOB               a binary or script; with a /, a script's path\n"
         "  @std, @system             the standard libraries; those and the kernel\n"
         "  'a;b;c'                   a path of direct calls\n\n"
         "A COLOUR is red, green, yellow, blue, magenta or cyan.");
}

void help_print(const struct usage *usage, const GArray *flags, bool explains_all)
{
    printf("Usage: %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", g_get_prgname(),
           usage->arguments ? " " : "", usage->arguments ?: "", usage->summary);
    for (guint i = 0; i < flags->len; i++)
        if (is_common(usage, flag_at(flags, i)))
            explain(&flag_at(flags, i)->entry);
    (explains_all ? explain_groups : list_groups)(usage, flags);
    if (explains_all && (usage->groups & OPTIONS_FILTERS))
        explain_values();
    if (usage->groups & OPTIONS_FILE) {
        g_autofree char *formats = export_format_list();
        g_autofree char *line = g_strconcat("Formats: ", formats, NULL);
        putchar('\n');
        terminal_print_wrapped(&(struct terminal){.file = stdout, .columns = LINE_COLUMNS},
                               STYLE_PLAIN, 2, line);
    }
    if (usage->examples)
        printf("\nExamples:\n%s\n", usage->examples);
}
