#include "client/cli/targets.h"

#include <signal.h>

#include "client/filter/nearest-word.h"
#include "common/compare.h"
#include "common/error.h"

/* These accept the output of pgrep and pidof. */
#define PID_SEPARATORS ", \t\r\n"
#define LISTED_LABELS_MAX 6
#define LISTED_PIDS_MAX 3

struct chosen {
    uint32_t pid;
    char *label; /* NULL if /proc hides it, and an older daemon did not say */
};

struct targets {
    GArray *pids;
    bool is_for_threads;
    struct selection *selection;
    Profd__Selection *message;
    GArray *chosen; /* struct chosen, by PID */
};

static bool add_word(struct targets *targets, const char *word, GError **error)
{
    if (word[strspn(word, "0123456789" PID_SEPARATORS)]) {
        g_ptr_array_add(targets->selection->processes, g_strdup(word));
        return true;
    }
    guint earlier = targets->pids->len;
    g_auto(GStrv) numbers = g_strsplit_set(word, PID_SEPARATORS, -1);
    char **number = numbers;
    for (guint64 pid; *number; number++) {
        if (g_ascii_string_to_unsigned(*number, 10, 1, INT32_MAX, &pid, NULL))
            g_array_append_vals(targets->pids, &(uint32_t){pid}, 1);
        else if (**number)
            break;
    }
    return (!*number && targets->pids->len > earlier) ||
           error_set(error, ERROR_USAGE,
                     "\"%s\" is not a process id: give a name, or find one with `pgrep NAME`",
                     word);
}

static bool add_process_of(struct targets *targets, uint32_t tid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/status", tid);
    g_autofree char *status = NULL;
    const char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
    if (!line)
        return error_set(error, ERROR_FAILED,
                         "no such thread: %u; if it has ended, try `profctl dump --tid %u`", tid,
                         tid);
    uint32_t pid = g_ascii_strtoull(line + strlen("\nTgid:"), NULL, 10);
    g_array_append_val(targets->pids, pid);
    return true;
}

static void copy_patterns(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        g_ptr_array_add(to, g_strdup(from->pdata[i]));
}

static bool take_flags(struct targets *targets, struct selection *given, GError **error)
{
    if (given->pids->len) {
        g_array_append_vals(targets->pids, given->pids->data, given->pids->len);
        g_array_set_size(given->pids, 0);
    } else if (given->tids->len) {
        targets->is_for_threads = true;
        for (guint i = 0; i < given->tids->len; i++)
            if (!add_process_of(targets, g_array_index(given->tids, uint32_t, i), error))
                return false;
    } else {
        copy_patterns(targets->selection->processes, given->processes);
        g_ptr_array_set_size(given->processes, 0);
    }
    return true;
}

/* Fails if every target is a process that has ended. */
static bool check_pids(const struct targets *targets, GError **error)
{
    const GArray *pids = targets->pids;
    bool has_target = !pids->len || targets->selection->processes->len;
    uint32_t pid = 0;
    for (guint i = 0; i < pids->len; i++) {
        pid = g_array_index(pids, uint32_t, i);
        if (!pid)
            return error_set(error, ERROR_USAGE, "0 is not a process id: try `pgrep NAME`");
        has_target |= kill((pid_t)pid, 0) == 0 || errno != ESRCH;
    }
    return has_target ||
           error_set(error, ERROR_FAILED,
                     "no such process: %u; if it has ended, try `profctl dump --pid %u`", pid, pid);
}

static void chosen_clear(void *chosen)
{
    g_free(((struct chosen *)chosen)->label);
}

struct targets *targets_new(char **words, struct filters *filters, GError **error)
{
    scoped(targets) targets = g_new0(struct targets, 1);
    targets->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    targets->chosen = g_array_new(FALSE, FALSE, sizeof(struct chosen));
    g_array_set_clear_func(targets->chosen, chosen_clear);
    struct selection *selection = targets->selection = selection_new();
    struct selection *given = filters->selection;
    for (char **word = words; *word; word++)
        if (!add_word(targets, *word, error))
            return NULL;
    if ((!*words && !take_flags(targets, given, error)) || !check_pids(targets, error))
        return NULL;

    if (selection->processes->len || !targets->pids->len) {
        copy_patterns(selection->units, given->units);
        copy_patterns(selection->containers, given->containers);
        copy_patterns(selection->cgroups, given->cgroups);
        g_array_append_vals(selection->uids, given->uids->data, given->uids->len);
    }
    if (selection_is_empty(selection) && !targets->pids->len)
        return error_set(error, ERROR_USAGE,
                         "missing TARGET: give a PID, a process's name, --unit or --container");
    if (!selection_is_empty(selection))
        targets->message = selection_to_message(selection);
    return g_steal_pointer(&targets);
}

void targets_free(struct targets *targets)
{
    if (!targets)
        return;
    g_array_unref(targets->pids);
    g_array_unref(targets->chosen);
    g_free(targets->message);
    selection_free(targets->selection);
    g_free(targets);
}

/* Returns 0 unless one PID is all that was chosen. */
static uint32_t only_pid(const struct targets *targets)
{
    return targets->pids->len == 1 && !targets->message ? g_array_index(targets->pids, uint32_t, 0)
                                                        : 0;
}

void targets_fill_request(struct targets *targets, Profd__FollowRequest *follow)
{
    /* A daemon that has not been restarted since an upgrade knows only `pid`. */
    follow->pid = only_pid(targets);
    follow->n_pids = targets->pids->len;
    follow->pids = (uint32_t *)targets->pids->data;
    follow->selection = targets->message;
    follow->children &= !targets->is_for_threads;
}

static char *copy_bytes(ProtobufCBinaryData bytes)
{
    return g_strndup(bytes.len ? (const char *)bytes.data : "", bytes.len);
}

static int compare_chosen(const void *left, const void *right)
{
    return ORDER(((const struct chosen *)left)->pid, ((const struct chosen *)right)->pid);
}

static char *find_nearest(const Profd__Choice *choice)
{
    g_autofree char *typed = copy_bytes(choice->unmatched);
    g_auto(GStrv) names = g_new0(char *, choice->n_names + 1);
    for (size_t i = 0; i < choice->n_names; i++)
        names[i] = copy_bytes(choice->names[i]);
    /* People also give a program by its path. */
    const char *slash = strrchr(typed, '/');
    return g_strdup(nearest_word(typed, (const char *const *)names)
                        ?: nearest_word(slash ? slash + 1 : "", (const char *const *)names));
}

static bool accept_older_daemon(struct targets *targets, GError **error)
{
    struct chosen chosen = {only_pid(targets), NULL};
    if (!chosen.pid)
        return error_set(error, ERROR_FAILED,
                         "the running profd is older than profctl, and attaches only to one PID: "
                         "`systemctl restart profd`");
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", chosen.pid);
    if (g_file_get_contents(path, &chosen.label, NULL, NULL))
        g_strchomp(chosen.label);
    g_array_append_val(targets->chosen, chosen);
    return true;
}

const Profd__Record *targets_read_choice(struct targets *targets, struct connection *connection,
                                         int interrupt_fd, GError **error)
{
    const Profd__Record *record = connection_await(connection, interrupt_fd, error);
    if (!record || record->kind_case != PROFD__RECORD__KIND_CHOICE)
        return record && accept_older_daemon(targets, error) ? record : NULL;

    const Profd__Choice *choice = record->choice;
    for (size_t i = 0; i < MIN(choice->n_pids, choice->n_labels); i++)
        g_array_append_vals(targets->chosen,
                            &(struct chosen){choice->pids[i], copy_bytes(choice->labels[i])}, 1);
    g_array_sort(targets->chosen, compare_chosen);
    g_autofree char *nearest = find_nearest(choice);
    bool has_miss = choice->unmatched.len;

    g_autoptr(GError) cause = NULL;
    record = connection_await(connection, interrupt_fd, &cause);
    if (record)
        return record;
    if (nearest)
        return error_set(error, ERROR_FAILED, "%s: did you mean '%s'?", cause->message, nearest);
    return error_set(error, cause->code, "%s%s", cause->message,
                     has_miss ? ": `profctl processes` lists what has run lately" : "");
}

static const struct chosen *chosen_at(const struct targets *targets, guint index)
{
    return &g_array_index(targets->chosen, struct chosen, index);
}

char *targets_describe_ended(const struct targets *targets)
{
    g_autoptr(GString) pids = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < targets->pids->len; i++) {
        struct chosen asked = {g_array_index(targets->pids, uint32_t, i), NULL};
        if (!g_array_binary_search(targets->chosen, &asked, compare_chosen, NULL) &&
            count++ < LISTED_PIDS_MAX)
            g_string_append_printf(pids, "%s%u", pids->len ? ", " : "", asked.pid);
    }
    if (count > LISTED_PIDS_MAX)
        g_string_append_printf(pids, " and %u more", count - LISTED_PIDS_MAX);
    return count ? g_strdup_printf("no such process: %s; profiling the rest", pids->str) : NULL;
}

static void append_patterns(GString *text, const char *kind, const GPtrArray *patterns)
{
    for (guint i = 0; i < patterns->len; i++)
        g_string_append_printf(text, "%s%s%s", text->len ? ", " : "", kind,
                               (const char *)patterns->pdata[i]);
}

char *targets_title(const struct targets *targets)
{
    const struct selection *selection = targets->selection;
    guint count = targets->chosen->len;
    if (count == 1 && (targets->pids->len || selection->processes->len)) {
        const struct chosen *only = chosen_at(targets, 0);
        return only->label ? g_strdup_printf("%s (pid %u)", only->label, only->pid)
                           : g_strdup_printf("pid %u", only->pid);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (!targets->pids->len) {
        append_patterns(text, "", selection->processes);
        append_patterns(text, "unit ", selection->units);
        append_patterns(text, "container ", selection->containers);
        append_patterns(text, "cgroup ", selection->cgroups);
    }
    const char *noun = count == 1 ? "process" : "processes";
    return text->len ? g_strdup_printf("%s (%u %s)", text->str, count, noun)
                     : g_strdup_printf("%u %s", count, noun);
}

/* Appends "LABEL (pids 7, 8, 9 and 2 more)" for the process at `first` and its later namesakes, and
 * returns how many they are. */
static guint append_namesakes(GString *text, const struct targets *targets, guint first)
{
    const char *label = chosen_at(targets, first)->label;
    g_autoptr(GString) pids = g_string_new(NULL);
    guint count = 0;
    for (guint i = first; i < targets->chosen->len; i++)
        if (strcmp(chosen_at(targets, i)->label, label) == 0 && count++ < LISTED_PIDS_MAX)
            g_string_append_printf(pids, "%s%u", pids->len ? ", " : "", chosen_at(targets, i)->pid);
    if (count > LISTED_PIDS_MAX)
        g_string_append_printf(pids, " and %u more", count - LISTED_PIDS_MAX);
    g_string_append_printf(text, "%s %s (pid%s %s)", first ? "," : "", label, count > 1 ? "s" : "",
                           pids->str);
    return count;
}

char *targets_describe(const struct targets *targets)
{
    if (only_pid(targets) && !targets->is_for_threads)
        return NULL;
    if (!targets->chosen->len || !chosen_at(targets, 0)->label)
        return NULL;
    GString *text = g_string_new("Attached to");
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    guint left = targets->chosen->len;
    for (guint i = 0; left && g_hash_table_size(listed) < LISTED_LABELS_MAX; i++)
        if (g_hash_table_add(listed, chosen_at(targets, i)->label))
            left -= append_namesakes(text, targets, i);
    if (left)
        g_string_append_printf(text, " and %u more", left);
    g_string_append(text, targets->message ? ", and to any that match later." : ".");
    return g_string_free(text, FALSE);
}
