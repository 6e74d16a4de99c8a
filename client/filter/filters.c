#include "client/filter/filters.h"

#include <pwd.h>
#include <stdio.h>

#include "client/filter/nearest-word.h"
#include "common/duration.h"
#include "common/error.h"
#include "common/stream/batch.h"

struct filters *filters_new(void)
{
    struct filters *filters = g_new0(struct filters, 1);
    filters->selection = selection_new();
    filters->patterns = patterns_new();
    filters->regions = g_ptr_array_new_with_free_func(g_free);
    filters->debug_dirs = g_ptr_array_new_with_free_func(g_free);
    return filters;
}

void filters_free(struct filters *filters)
{
    if (!filters)
        return;
    time_spec_free(filters->since);
    time_spec_free(filters->until);
    selection_free(filters->selection);
    g_ptr_array_unref(filters->patterns);
    g_ptr_array_unref(filters->regions);
    g_ptr_array_unref(filters->debug_dirs);
    g_free(filters->slower_than);
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        g_free(filters->only_groups[by]);
    g_free(filters);
}

static bool set_time_spec(struct time_spec **end, const char *value, int64_t now_ns, GError **error)
{
    time_spec_free(*end);
    *end = time_spec_parse(value, now_ns, error);
    return *end != NULL;
}

static bool add_ids(GArray *ids, const char *key, const char *value, GError **error)
{
    guint earlier = ids->len;
    /* The separators accept the output of pgrep and pidof. */
    g_auto(GStrv) words = g_strsplit_set(value, ", \t\r\n", -1);
    char **word = words;
    for (guint64 number; *word; word++) {
        if (g_ascii_string_to_unsigned(*word, 10, 0, INT32_MAX, &number, NULL))
            g_array_append_vals(ids, &(uint32_t){number}, 1);
        else if (**word)
            break;
    }
    if (!*word && ids->len > earlier)
        return true;
    return error_set(error, ERROR_USAGE, "--%s takes a number, not '%s': for a name, use %s", key,
                     value, strcmp(key, "pid") == 0 ? "--process" : "--thread");
}

static bool add_users(GArray *uids, const char *value, GError **error)
{
    g_auto(GStrv) words = g_strsplit(value, ",", -1);
    if (!*words)
        return error_set(error, ERROR_USAGE, "--uid takes a user's name or number, and is empty");
    for (char **word = words; *word; word++) {
        guint64 uid;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, UID_UNKNOWN - 1, &uid, NULL)) {
            const struct passwd *user = getpwnam(*word);
            if (!user)
                return error_set(error, ERROR_USAGE,
                                 "this machine has no user '%.40s': give --uid a number", *word);
            uid = user->pw_uid;
        }
        g_array_append_vals(uids, &(uint32_t){uid}, 1);
    }
    return true;
}

static bool set_switch(gboolean *on, const char *key, const char *value, GError **error)
{
    g_autofree char *word = g_ascii_strdown(value, -1);
    *on = g_strv_contains((const char *const[]){"true", "yes", "on", "1", NULL}, word);
    return *on || g_strv_contains((const char *const[]){"false", "no", "off", "0", NULL}, word) ||
           error_set(error, ERROR_USAGE, "%s takes true or false, not '%s'", key, value);
}

static bool add_reasons(struct filters *filters, const char *value, GError **error)
{
    const char *names[WAIT_REASON_COUNT + 1] = {0};
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        names[reason] = wait_reason_name(reason);
    g_auto(GStrv) words = g_strsplit(*value ? value : " ", ",", -1);
    for (char **word = words; *word; word++) {
        enum wait_reason reason = 0;
        while (names[reason] && g_ascii_strcasecmp(names[reason], g_strstrip(*word)) != 0)
            reason++;
        if (!names[reason]) {
            g_autofree char *list = g_strjoinv(", ", (char **)names + 1);
            return error_set(error, ERROR_USAGE, "--reason takes %s or %s, not '%.40s'", list,
                             names[WAIT_OTHER], *word);
        }
        filters->reasons |= 1u << reason;
    }
    return true;
}

/* Sets --wall, or one of the filters that imply it. */
static bool set_waiting(struct filters *filters, const char *key, const char *value, GError **error)
{
    bool is_set =
        strcmp(key, "reason") == 0
            ? add_reasons(filters, value, error)
            : set_switch(*key == 'w' ? &filters->wall : &filters->no_idle, key, value, error);
    filters->wall |= filters->no_idle || filters->reasons;
    return is_set;
}

static bool set_grouping(struct filters *filters, const char *value, GError **error)
{
    filters->by = GROUP_BY_PROCESS;
    filters->rows = g_ascii_strcasecmp(value, "module") == 0 ? ROWS_OF_MODULES
                    : g_ascii_strcasecmp(value, "file") == 0 ? ROWS_OF_FILES
                                                             : ROWS_OF_FUNCTIONS;
    return filters->rows != ROWS_OF_FUNCTIONS || grouping_parse(value, &filters->by, error);
}

static bool set_order(struct filters *filters, const char *value, GError **error)
{
    filters->sorts_by_total = g_ascii_strcasecmp(value, "total") == 0;
    return filters->sorts_by_total || g_ascii_strcasecmp(value, "self") == 0 ||
           error_set(error, ERROR_USAGE,
                     "--sort takes self or total, not '%.40s': to group rows, use --by", value);
}

/* A repeated filter matches any of its values, so only the shortest duration matters. */
static bool add_slower_than(struct filters *filters, const char *value, GError **error)
{
    int64_t duration_ns;
    if (!duration_parse(value, &duration_ns, error))
        return false;
    if (!filters->slower_than || duration_ns < filters->slower_than_ns) {
        g_free(filters->slower_than);
        filters->slower_than = g_strdup(value);
        filters->slower_than_ns = duration_ns;
    }
    return true;
}

/* The shell leaves the ~ in `--debug-dir=~/debug`, and a view file has no shell. */
static bool add_debug_dir(struct filters *filters, const char *value, GError **error)
{
    if (!*value)
        return error_set(error, ERROR_USAGE, "--debug-dir takes a folder, and is empty");
    bool is_in_home = strcmp(value, "~") == 0 || g_str_has_prefix(value, "~/");
    g_autofree char *path = is_in_home ? g_build_filename(g_get_home_dir(), value + 1, NULL) : NULL;
    g_autofree char *here = g_get_current_dir();
    g_ptr_array_add(filters->debug_dirs, path || g_path_is_absolute(value)
                                             ? g_strdup(path ?: value)
                                             : g_build_filename(here, value, NULL));
    return true;
}

static bool refuse_key(const char *key, GError **error)
{
    g_auto(GStrv) keys = g_strsplit("since until pid tid process thread unit container cgroup uid "
                                    "by sort focus hide skip collapse highlight region slower-than "
                                    "wall reason no-idle include-suspended show-runtime no-inline "
                                    "exact debug-dir",
                                    " ", -1);
    const char *nearest = nearest_word(key, (const char *const *)keys);
    if (nearest)
        return error_set(error, ERROR_USAGE, "'%.40s' is not a filter: did you mean %s?", key,
                         nearest);
    return error_set(error, ERROR_USAGE,
                     "'%.40s' is not a filter: `profctl tree --help` lists them", key);
}

bool filters_set(struct filters *filters, const char *key, const char *value, int64_t now_ns,
                 GError **error)
{
    struct selection *selection = filters->selection;
    if (strcmp(key, "since") == 0 || strcmp(key, "until") == 0)
        return set_time_spec(*key == 's' ? &filters->since : &filters->until, value, now_ns, error);
    if (strcmp(key, "pid") == 0 || strcmp(key, "tid") == 0)
        return add_ids(*key == 'p' ? selection->pids : selection->tids, key, value, error);
    if (strcmp(key, "uid") == 0)
        return add_users(selection->uids, value, error);
    if (strcmp(key, "by") == 0)
        return set_grouping(filters, value, error);
    if (strcmp(key, "sort") == 0)
        return set_order(filters, value, error);
    if (strcmp(key, "wall") == 0 || strcmp(key, "no-idle") == 0 || strcmp(key, "reason") == 0)
        return set_waiting(filters, key, value, error);
    if (strcmp(key, "include-suspended") == 0)
        return set_switch(&filters->include_suspended, key, value, error);
    if (strcmp(key, "exact") == 0)
        return set_switch(&filters->exact, key, value, error);
    if (strcmp(key, "show-runtime") == 0)
        return set_switch(&filters->show_runtime, key, value, error);
    if (strcmp(key, "no-inline") == 0)
        return set_switch(&filters->no_inline, key, value, error);
    if (strcmp(key, "slower-than") == 0)
        return add_slower_than(filters, value, error);
    if (strcmp(key, "debug-dir") == 0)
        return add_debug_dir(filters, value, error);
    for (enum pattern_effect effect = PATTERN_FOCUS; effect <= PATTERN_HIGHLIGHT; effect++)
        if (strcmp(key, pattern_effect_name(effect)) == 0)
            return patterns_add(filters->patterns, effect, value, error);

    GPtrArray *globs = strcmp(key, "process") == 0     ? selection->processes
                       : strcmp(key, "thread") == 0    ? selection->threads
                       : strcmp(key, "unit") == 0      ? selection->units
                       : strcmp(key, "container") == 0 ? selection->containers
                       : strcmp(key, "cgroup") == 0    ? selection->cgroups
                       : strcmp(key, "region") == 0    ? filters->regions
                                                       : NULL;
    if (!globs)
        return refuse_key(key, error);
    if (!g_ptr_array_find_with_equal_func(globs, value, g_str_equal, NULL))
        g_ptr_array_add(globs, g_strdup(value));
    return true;
}

static void visit_ids(const char *key, const GArray *ids, filter_visitor *visit, void *data)
{
    for (guint i = 0; i < ids->len; i++) {
        char digits[sizeof "4294967295"];
        snprintf(digits, sizeof digits, "%u", g_array_index(ids, uint32_t, i));
        visit(key, digits, data);
    }
}

static void visit_globs(const char *key, const GPtrArray *globs, filter_visitor *visit, void *data)
{
    for (guint i = 0; i < globs->len; i++)
        visit(key, globs->pdata[i], data);
}

void filters_each(const struct filters *filters, filter_visitor *visit, void *data)
{
    visit_ids("pid", filters->selection->pids, visit, data);
    visit_ids("tid", filters->selection->tids, visit, data);
    visit_globs("process", filters->selection->processes, visit, data);
    visit_globs("thread", filters->selection->threads, visit, data);
    visit_globs("unit", filters->selection->units, visit, data);
    visit_globs("container", filters->selection->containers, visit, data);
    visit_globs("cgroup", filters->selection->cgroups, visit, data);
    visit_ids("uid", filters->selection->uids, visit, data);
    for (guint i = 0; i < filters->patterns->len; i++) {
        const struct pattern *pattern = filters->patterns->pdata[i];
        g_autofree char *value = pattern_spell(pattern);
        visit(pattern_effect_name(pattern->effect), value, data);
    }
    visit_globs("region", filters->regions, visit, data);
    if (filters->slower_than)
        visit("slower-than", filters->slower_than, data);
    if (filters->wall && !filters->no_idle && !filters->reasons)
        visit("wall", NULL, data);
    if (filters->no_idle)
        visit("no-idle", NULL, data);
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        if (filters->reasons >> reason & 1)
            visit("reason", wait_reason_name(reason), data);
    if (filters->include_suspended)
        visit("include-suspended", NULL, data);
    if (filters->exact)
        visit("exact", NULL, data);
    if (filters->show_runtime)
        visit("show-runtime", NULL, data);
    if (filters->no_inline)
        visit("no-inline", NULL, data);
    if (filters->by != GROUP_BY_PROCESS)
        visit("by", grouping_name(filters->by), data);
    if (filters->rows != ROWS_OF_FUNCTIONS)
        visit("by", filters->rows == ROWS_OF_MODULES ? "module" : "file", data);
    if (filters->sorts_by_total)
        visit("sort", "total", data);
}

static void describe(const char *key, const char *value, void *text)
{
    if (strcmp(key, pattern_effect_name(PATTERN_HIGHLIGHT)) != 0)
        g_string_append_printf(text, " --%s%s%s", key, value ? " " : "", value ?: "");
}

char *filters_describe(const struct filters *filters)
{
    GString *text = g_string_new(NULL);
    filters_each(filters, describe, text);
    return g_strchug(g_string_free(text, FALSE));
}

static void check_filter(const char *key, const char *, void *processes_only)
{
    if (!g_strv_contains((const char *const[]){"pid", "process", "unit", "container", "cgroup",
                                               "uid", "show-runtime", "no-inline", "by", "wall",
                                               "exact", NULL},
                         key))
        *(bool *)processes_only = false;
}

bool filters_choose_processes_only(const struct filters *filters)
{
    bool processes_only = !grouping_needs_threads(filters->by);
    filters_each(filters, check_filter, &processes_only);
    return processes_only;
}

static void check_removing_filter(const char *key, const char *value, void *processes_only)
{
    if (!g_strv_contains(
            (const char *const[]){"collapse", "skip", "highlight", "include-suspended", NULL}, key))
        check_filter(key, value, processes_only);
}

bool filters_keep_whole_processes(const struct filters *filters)
{
    bool processes_only = true;
    filters_each(filters, check_removing_filter, &processes_only);
    return processes_only;
}
