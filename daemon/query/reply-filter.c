#include "daemon/query/reply-filter.h"

#include <string.h>

/* The id of an entry that the reply leaves out. In `caches`, 0 means not yet decided. */
#define HIDDEN UINT32_MAX

enum cache {
    SHOWN_PROCESS,
    SELECTED_PROCESS,
    SHOWN_ANCESTOR,
    SHOWN_THREAD,
    SHOWN_STACK,
    CACHE_COUNT
};

struct reply_filter {
    struct peer peer;
    struct selection *selection;
    unsigned kinds;
    struct target_rule rule;
    GHashTable *targets; /* PID -> its start, an int64_t; NULL means all processes */
    struct dictionary *dictionary;
    GArray *caches[CACHE_COUNT]; /* uint32_t, by id: the id that is shown in its place */
    GArray *undecided;           /* uint32_t: scratch space for translate_process() */
    struct batch *result;
};

struct reply_filter *reply_filter_new(const struct peer *peer, struct selection *selection,
                                      const struct target_rule *rule)
{
    struct reply_filter *filter = g_new0(struct reply_filter, 1);
    filter->peer = *peer;
    filter->selection = selection;
    filter->kinds = SAMPLES_OF_CPU;
    if (rule) {
        filter->rule = *rule;
        filter->targets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    for (size_t i = 0; i < CACHE_COUNT; i++)
        filter->caches[i] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    filter->undecided = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    filter->result = batch_new();
    return filter;
}

void reply_filter_add_target(struct reply_filter *filter, uint32_t pid, int64_t start_ns)
{
    g_hash_table_insert(filter->targets, GUINT_TO_POINTER(pid),
                        g_memdup2(&start_ns, sizeof start_ns));
}

void reply_filter_set_kinds(struct reply_filter *filter, unsigned kinds)
{
    filter->kinds = kinds;
}

void reply_filter_free(struct reply_filter *filter)
{
    g_clear_pointer(&filter->targets, g_hash_table_unref);
    for (size_t i = 0; i < CACHE_COUNT; i++)
        g_array_unref(filter->caches[i]);
    g_array_unref(filter->undecided);
    selection_free(filter->selection);
    batch_free(filter->result);
    g_free(filter);
}

void reply_filter_restart(struct reply_filter *filter)
{
    for (size_t i = 0; i < CACHE_COUNT; i++)
        g_array_set_size(filter->caches[i], 0);
}

/* The pointer is valid until the next call for the same cache. */
static uint32_t *cache_slot(struct reply_filter *filter, enum cache cache, uint32_t id)
{
    GArray *ids = filter->caches[cache];
    if (id >= ids->len)
        g_array_set_size(ids, id + 1);
    return &g_array_index(ids, uint32_t, id);
}

static uint32_t cached(struct reply_filter *filter, enum cache cache, uint32_t id,
                       uint32_t (*decide)(struct reply_filter *, uint32_t))
{
    uint32_t shown = *cache_slot(filter, cache, id);
    if (!shown) {
        shown = decide(filter, id);
        *cache_slot(filter, cache, id) = shown;
    }
    return shown;
}

/* Adds a copy of the process with the PIDs that the peer uses, and returns its id. If the peer may
 * not see the process, the copy keeps only the PID, parent and name, to serve as an ancestor. The
 * parent must already be in the SHOWN_ANCESTOR cache. */
static uint32_t decide_ancestor(struct reply_filter *filter, uint32_t id)
{
    struct process_entry entry = *dictionary_process(filter->dictionary, id);
    int level = peer_level(&filter->peer, entry.nested);
    if (level == LEVEL_OUTSIDE)
        return HIDDEN;
    if (level != LEVEL_OURS) {
        entry.pid = entry.nested[level].id;
        memset(entry.nested, 0, sizeof entry.nested);
    }
    uint32_t parent = *cache_slot(filter, SHOWN_ANCESTOR, entry.parent);
    entry.parent = parent == HIDDEN ? 0 : parent;
    if (!peer_may_see(&filter->peer, entry.uid, entry.dumpable))
        entry = (struct process_entry){
            .pid = entry.pid, .parent = entry.parent, .name = entry.name, .uid = UID_UNKNOWN};
    return dictionary_add_process(filter->dictionary, &entry);
}

/* Calls decide_ancestor() on the process and its ancestors, oldest first. An ancestry can be
 * STREAM_MAX_DEPTH long, so recursion would overflow a thread's stack. */
static uint32_t translate_process(struct reply_filter *filter, uint32_t process)
{
    GArray *undecided = g_array_set_size(filter->undecided, 0);
    for (uint32_t id = process; id && !*cache_slot(filter, SHOWN_ANCESTOR, id);
         id = dictionary_process(filter->dictionary, id)->parent)
        g_array_append_val(undecided, id);
    for (guint i = undecided->len; i-- > 0;)
        cached(filter, SHOWN_ANCESTOR, g_array_index(undecided, uint32_t, i), decide_ancestor);
    return process ? *cache_slot(filter, SHOWN_ANCESTOR, process) : HIDDEN;
}

/* An ancestor that the peer may not see never matches, or its descendants would give it away. */
static bool matches_rule(const struct reply_filter *filter, uint32_t id)
{
    const struct process_entry *entry = dictionary_process(filter->dictionary, id);
    return filter->rule.selection && peer_may_see(&filter->peer, entry->uid, entry->dumpable) &&
           peer_level(&filter->peer, entry->nested) != LEVEL_OUTSIDE &&
           selection_has_process(filter->rule.selection, filter->dictionary, id);
}

static bool is_target(const struct reply_filter *filter, uint32_t process)
{
    for (uint32_t id = process; filter->targets && id;) {
        const struct process_entry *entry = dictionary_process(filter->dictionary, id);
        const int64_t *start_ns =
            g_hash_table_lookup(filter->targets, GUINT_TO_POINTER(entry->pid));
        if (start_ns && *start_ns == entry->start_ns)
            return true;
        if (entry->pid == filter->peer.pid)
            return false;
        /* An older ancestor that still matched at the start is among `targets`. */
        if ((id == process || entry->since_ns >= filter->rule.since_ns) && matches_rule(filter, id))
            return true;
        id = filter->rule.with_descendants ? entry->parent : 0;
    }
    return !filter->targets;
}

/* Does not apply `selection`, because the marks of unselected processes are sent too: a user can
 * give any mark's name as the start or end of a time range. */
static uint32_t decide_process(struct reply_filter *filter, uint32_t id)
{
    const struct process_entry *entry = dictionary_process(filter->dictionary, id);
    if (!peer_may_see(&filter->peer, entry->uid, entry->dumpable) || !is_target(filter, id))
        return HIDDEN;
    return translate_process(filter, id);
}

static uint32_t decide_selected(struct reply_filter *filter, uint32_t shown)
{
    return selection_has_process(filter->selection, filter->dictionary, shown) ? shown : HIDDEN;
}

static uint32_t translate_thread(struct reply_filter *filter, uint32_t id)
{
    struct thread_entry entry = *dictionary_thread(filter->dictionary, id);
    int level =
        peer_level(&filter->peer, dictionary_process(filter->dictionary, entry.process)->nested);
    entry.process = cached(filter, SHOWN_PROCESS, entry.process, decide_process);
    if (entry.process == HIDDEN)
        return HIDDEN;
    if (level >= 0) {
        entry.tid = entry.nested_tids[level];
        memset(entry.nested_tids, 0, sizeof entry.nested_tids);
    }
    return dictionary_add_thread(filter->dictionary, &entry);
}

static uint32_t decide_thread(struct reply_filter *filter, uint32_t id)
{
    uint32_t shown = translate_thread(filter, id);
    return shown != HIDDEN && selection_has_thread(filter->selection, filter->dictionary, shown)
               ? shown
               : HIDDEN;
}

/* Replaces the kernel frames at the end of a stack with one frame, "[kernel]". */
static uint32_t fold_kernel_frames(struct reply_filter *filter, uint32_t leaf)
{
    struct dictionary *dictionary = filter->dictionary;
    uint32_t user = leaf;
    while (user) {
        const struct stack_entry *node = dictionary_stack(dictionary, user);
        uint32_t module = dictionary_location(dictionary, node->location)->module;
        if (dictionary_module(dictionary, module)->kind != MODULE_KERNEL)
            break;
        user = node->parent;
    }
    if (user == leaf)
        return leaf;
    return dictionary_add_stack(dictionary, user,
                                dictionary_add_pseudo_location(dictionary, MODULE_KERNEL));
}

static void filter_sample(struct reply_filter *filter, struct sample sample)
{
    if (!sample_is_of(&sample, filter->kinds))
        return;
    sample.thread = cached(filter, SHOWN_THREAD, sample.thread, decide_thread);
    if (sample.thread == HIDDEN)
        return;
    if (!filter->peer.privileged)
        sample.stack = cached(filter, SHOWN_STACK, sample.stack, fold_kernel_frames);
    g_array_append_val(filter->result->samples, sample);
}

/* Everyone sees the marks that root made with profctl. Only its author and privileged peers see
 * any other user's mark. */
static bool is_other_users_mark(const struct peer *peer, const struct event *event)
{
    return event->kind == EVENT_MARK && !event->process && event->value != 0 &&
           !peer_may_see(peer, (uint32_t)event->value, true);
}

static void filter_event(struct reply_filter *filter, struct event event)
{
    if (!event_concerns(&event, filter->kinds) || is_other_users_mark(&filter->peer, &event))
        return;
    if (event.process) {
        event.process = cached(filter, SHOWN_PROCESS, event.process, decide_process);
        if (event.process == HIDDEN ||
            (event.kind != EVENT_MARK && event.kind != EVENT_THINNED &&
             cached(filter, SELECTED_PROCESS, event.process, decide_selected) == HIDDEN))
            return;
    }
    if (event.thread && (event.thread = translate_thread(filter, event.thread)) == HIDDEN)
        return;
    g_array_append_val(filter->result->events, event);
}

struct batch *reply_filter_apply(struct reply_filter *filter, struct dictionary *dictionary,
                                 const struct batch *batch)
{
    filter->dictionary = dictionary;
    batch_clear(filter->result);
    for (size_t i = 0; i < batch->samples->len; i++)
        filter_sample(filter, g_array_index(batch->samples, struct sample, i));
    for (size_t i = 0; i < batch->events->len; i++)
        filter_event(filter, g_array_index(batch->events, struct event, i));
    return filter->result;
}
