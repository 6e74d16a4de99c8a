#include "daemon/server/follow-request.h"

#include "common/error.h"
#include "common/protocol.h"
#include "common/selection-miss.h"
#include "common/stream/framing.h"
#include "daemon/server/candidates.h"
#include "daemon/server/pattern-limits.h"

#define UNPRIVILEGED_MAX_HZ 999
/* The most names that are offered in place of a misspelt one. */
#define NAMES_MAX 4096

struct resolution {
    const struct peer *peer;
    GPtrArray *all; /* struct process */
    struct candidates *candidates;
    struct follow_target *target;
    GArray *chosen; /* ids in the candidates' dictionary, one for each member */
    struct selection_miss *miss;
};

static uint32_t pid_for_peer(const struct peer *peer, uint32_t pid, const struct nested_id *nested)
{
    int level = peer_level(peer, nested);
    return level == LEVEL_OURS ? pid : level >= 0 ? nested[level].id : 0;
}

static bool choose(struct resolution *resolution, const struct process *process, uint32_t id,
                   GError **error)
{
    const struct identity *identity = process->identity;
    if (follow_target_member(resolution->target, identity->pid))
        return true;
    if (resolution->chosen->len == FOLLOW_MEMBERS_MAX)
        return error_set(error, ERROR_FAILED,
                         "that is over the limit of %d processes: choose fewer, or their parent",
                         FOLLOW_MEMBERS_MAX);
    follow_target_add(resolution->target, identity->pid, identity->start_ns);
    g_array_append_val(resolution->chosen, id);
    return true;
}

static bool check_is_no_thread(const struct resolution *resolution, uint32_t pid, GError **error)
{
    for (guint i = 0; i < resolution->all->len && !resolution->peer->pid_namespace; i++) {
        const struct process *process = resolution->all->pdata[i];
        if (!process->exit_ns && g_hash_table_contains(process->threads, GUINT_TO_POINTER(pid)))
            return error_set(error, ERROR_FAILED,
                             "%u is a thread: attach to its process, %u, and add --tid %u", pid,
                             process->identity->pid, pid);
    }
    return true;
}

/* Leaves out a process that has ended, as one of those that pgrep has just listed may have. */
static bool choose_pids(struct resolution *resolution, const uint32_t *pids, size_t count,
                        GError **error)
{
    const struct peer *peer = resolution->peer;
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; count && i < resolution->all->len; i++) {
        struct process *process = resolution->all->pdata[i];
        uint32_t pid = pid_for_peer(peer, process->identity->pid, process->identity->nested);
        if (pid && !process->exit_ns)
            g_hash_table_insert(by_pid, GUINT_TO_POINTER(pid), process);
    }
    for (size_t i = 0; i < count; i++) {
        const struct process *process = g_hash_table_lookup(by_pid, GUINT_TO_POINTER(pids[i]));
        if (!process && !check_is_no_thread(resolution, pids[i], error))
            return false;
        if (!process || follow_target_member(resolution->target, process->identity->pid))
            continue;
        uint32_t id = candidates_describe(resolution->candidates, process);
        const struct process_entry *entry =
            dictionary_process(candidates_dictionary(resolution->candidates), id);
        if (!peer_may_see(peer, entry->uid, entry->dumpable))
            return error_set(error, ERROR_FAILED, "process %u %s: use sudo, or join group profd",
                             pids[i],
                             entry->uid == peer->uid ? "is setuid or not dumpable"
                                                     : "belongs to another user, or is setuid");
        if (!choose(resolution, process, id, error))
            return false;
    }
    return true;
}

static bool check_any_chosen(const struct resolution *resolution,
                             const Profd__FollowRequest *request, GError **error)
{
    if (resolution->chosen->len)
        return true;
    uint32_t pid = request->pid ?: request->pids[0];
    return error_set(error, ERROR_FAILED,
                     "there is no process %u: if it has ended, try `profctl dump --pid %u`", pid,
                     pid);
}

/* The words do not depend on processes that the peer may not see. */
static bool refuse_unmatched(const struct resolution *resolution, GError **error)
{
    const struct selection_miss *miss = resolution->miss;
    g_autofree char *what = !miss ? g_strdup("the filters")
                            : g_str_equal(miss->key, "process")
                                ? g_strdup_printf("'%.100s'", miss->pattern)
                                : g_strdup_printf("--%s '%.100s'", miss->key, miss->pattern);
    if (resolution->peer->privileged)
        return error_set(error, ERROR_FAILED, "no running process matches %s", what);
    return error_set(error, ERROR_FAILED,
                     "no running process of yours matches %s (others' need sudo, or group profd)",
                     what);
}

static bool choose_selected(struct resolution *resolution, GError **error)
{
    struct follow_target *target = resolution->target;
    const struct dictionary *dictionary = candidates_dictionary(resolution->candidates);
    g_autoptr(GArray) visible = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    for (guint i = 0; i < resolution->all->len; i++) {
        struct process *process = resolution->all->pdata[i];
        target->seen_serial = MAX(target->seen_serial, process->identity->serial);
        uint32_t id = candidates_add(resolution->candidates, process, target->selection);
        if (!id)
            continue;
        g_array_append_val(visible, id);
        g_ptr_array_add(processes, process);
    }
    /* All are added first, since any process of a container may be the one with its host name. */
    bool has_match = false;
    for (guint i = 0; i < visible->len; i++) {
        uint32_t id = g_array_index(visible, uint32_t, i);
        if (!selection_has_process(target->selection, dictionary, id))
            continue;
        has_match = true;
        if (!choose(resolution, processes->pdata[i], id, error))
            return false;
    }
    resolution->miss = selection_miss_find(target->selection, dictionary, visible);
    return (has_match && !resolution->miss) || refuse_unmatched(resolution, error);
}

static ProtobufCBinaryData lend(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* After a failure it lists no process, and the names that may have been meant. */
static void append_choice(const struct resolution *resolution, bool has_failed, GByteArray *records)
{
    const struct dictionary *dictionary = candidates_dictionary(resolution->candidates);
    const struct selection_miss *miss = resolution->miss;
    Profd__Choice choice = PROFD__CHOICE__INIT;
    choice.n_pids = choice.n_labels = has_failed ? 0 : resolution->chosen->len;
    choice.n_names = miss ? MIN(miss->names->len, NAMES_MAX) : 0;
    g_autofree uint32_t *pids = g_new(uint32_t, choice.n_pids);
    g_autofree ProtobufCBinaryData *labels = g_new(ProtobufCBinaryData, choice.n_labels);
    g_autofree ProtobufCBinaryData *names = g_new(ProtobufCBinaryData, choice.n_names);
    for (size_t i = 0; i < choice.n_pids; i++) {
        const struct process_entry *entry =
            dictionary_process(dictionary, g_array_index(resolution->chosen, uint32_t, i));
        pids[i] = pid_for_peer(resolution->peer, entry->pid, entry->nested);
        labels[i] = lend(dictionary_string(dictionary, entry->label ?: entry->name));
    }
    for (size_t i = 0; i < choice.n_names; i++)
        names[i] = lend(miss->names->pdata[i]);
    choice.pids = pids;
    choice.labels = labels;
    choice.names = names;
    choice.unmatched = lend(miss ? miss->pattern : "");

    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_CHOICE;
    record.choice = &choice;
    framing_append(records, &record.base);
}

static bool check_frequency(const struct peer *peer, uint32_t frequency_hz, GError **error)
{
    if (frequency_hz > FREQUENCY_MAX_HZ)
        return error_set(error, ERROR_FAILED, "%u Hz is too much: ask for at most %d", frequency_hz,
                         FREQUENCY_MAX_HZ);
    return frequency_hz <= UNPRIVILEGED_MAX_HZ || peer->privileged ||
           error_set(error, ERROR_FAILED, "%u Hz needs root or group profd: ask for at most %d",
                     frequency_hz, UNPRIVILEGED_MAX_HZ);
}

static bool take_selection(struct follow_target *target, const Profd__FollowRequest *request,
                           GError **error)
{
    const Profd__Selection *message = request->selection;
    if (!message)
        return true;
    if (message->n_pids || message->n_tids || message->n_threads)
        return error_set(error, ERROR_FAILED,
                         "a FollowRequest's selection takes no ids or threads: use its own `pids`");
    if (!pattern_limits_check(message, error))
        return false;
    target->selection = selection_from_message(message);
    target->outlives_members = !message->n_processes;
    return true;
}

struct follow_target *follow_request_resolve(const struct recorder *recorder,
                                             const struct peer *peer,
                                             const Profd__FollowRequest *request,
                                             GByteArray *records, GError **error)
{
    scoped(follow_target) target = follow_target_new();
    bool wants_choice = request->n_pids || request->selection;
    if (!request->pid && !wants_choice) {
        target->stalls = request->wall;
        target->is_everything = true;
        target->frequency_hz = recorder_state(recorder).sampler.base_hz;
        return g_steal_pointer(&target);
    }
    target->frequency_hz = request->frequency_hz ?: FOLLOW_DEFAULT_HZ;
    target->children = request->children;
    target->wall = request->wall;
    if (!check_frequency(peer, target->frequency_hz, error) ||
        !take_selection(target, request, error))
        return NULL;

    g_autoptr(GPtrArray) all = process_table_list(recorder_processes(recorder));
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    scoped(candidates) candidates = candidates_new(peer);
    struct resolution resolution = {peer, all, candidates, target, chosen, NULL};
    bool is_resolved = choose_pids(&resolution, &request->pid, request->pid != 0, error) &&
                       choose_pids(&resolution, request->pids, request->n_pids, error) &&
                       (target->selection ? choose_selected(&resolution, error)
                                          : check_any_chosen(&resolution, request, error));
    if (wants_choice)
        append_choice(&resolution, !is_resolved, records);
    selection_miss_free(resolution.miss);
    return is_resolved ? g_steal_pointer(&target) : NULL;
}
