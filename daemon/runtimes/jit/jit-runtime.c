#include "daemon/runtimes/jit/jit-runtime.h"

#include "common/clock.h"
#include "daemon/runtimes/jit/jit-frame.h"
#include "daemon/runtimes/jit/vm-search.h"

#define PROCESSES_MAX JIT_PROBES_MAX
/* A process may load a virtual machine after it has run other generated code. */
#define SEARCH_INTERVAL_NS NS_PER_S
#define FIRST_DELAY_MS 10

struct entry {
    struct jit_process *process;
    uint32_t uid;
    int64_t sampled_ns;
    int64_t next_search_ns; /* INT64_MAX once a virtual machine has been found */
};

struct jit {
    struct jit_services services;
    GHashTable *processes; /* struct entry, by PID */
};

static void entry_free(void *pointer)
{
    struct entry *entry = pointer;
    jit_process_free(entry->process);
    g_free(entry);
}

static void *start(const struct runtime_services *services)
{
    struct jit *jit = g_new0(struct jit, 1);
    jit->services.runtime = *services;
    jit->services.workers = jit_workers_new(&services->modules);
    user_totals_init(&jit->services.site_totals);
    jit->processes = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
    return jit;
}

static void forget_sampler(void *state)
{
    ((struct jit *)state)->services.runtime.capture.sampler = NULL;
}

static void stop(void *state)
{
    struct jit *jit = state;
    forget_sampler(jit);
    g_hash_table_unref(jit->processes);
    jit_workers_free(jit->services.workers);
    user_totals_clear(&jit->services.site_totals);
    g_free(jit);
}

static void describe_file(void *, struct module *module)
{
    if (module->runtime == RUNTIME_HOTSPOT)
        module->description.language = LANGUAGE_JAVA;
    if (module->runtime == RUNTIME_V8)
        module->description.language = LANGUAGE_JAVASCRIPT;
}

/* It claims nothing, since perf maps name what a worker cannot. But samples may follow soon. */
static struct module *claim_code(void *state, const struct anonymous_memory *memory)
{
    const struct capture_control *capture = &((struct jit *)state)->services.runtime.capture;
    if (capture->sampler && !memory->forked_ns)
        capture->drain_soon(capture->sampler, FIRST_DELAY_MS);
    return NULL;
}

/* Forgets the process that was sampled longest ago, of the user who has the most. */
static void make_room(struct jit *jit)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    size_t most = 0;
    uint32_t greediest = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, jit->processes);
    for (struct entry *entry; g_hash_table_iter_next(&each, NULL, (void **)&entry);) {
        void *uid = GUINT_TO_POINTER(entry->uid);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, uid)) + 1;
        g_hash_table_insert(counts, uid, GSIZE_TO_POINTER(count));
        greediest = count > most ? entry->uid : greediest;
        most = MAX(most, count);
    }
    void *pid;
    void *oldest_pid = NULL;
    int64_t oldest_ns = INT64_MAX;
    g_hash_table_iter_init(&each, jit->processes);
    for (struct entry *entry; g_hash_table_iter_next(&each, &pid, (void **)&entry);) {
        if (entry->uid == greediest && entry->sampled_ns < oldest_ns) {
            oldest_pid = pid;
            oldest_ns = entry->sampled_ns;
        }
    }
    g_hash_table_remove(jit->processes, oldest_pid);
}

/* Returns NULL if the process has become another program since the sample. */
static struct jit_process *find_process(struct jit *jit, const struct unwinding_sample *sample,
                                        const struct user_state *user, bool *is_pending)
{
    void *pid = GUINT_TO_POINTER(sample->identity->pid);
    struct entry *entry = g_hash_table_lookup(jit->processes, pid);
    int order = entry ? jit_process_compare(entry->process, sample) : 1;
    if (order < 0)
        return NULL;
    if (entry)
        entry->sampled_ns = sample->time_ns;
    if (order == 0 && sample->time_ns < entry->next_search_ns)
        return entry->process;

    struct vm_file file;
    if (!vm_search(sample, user, &file)) {
        *is_pending = true;
        return NULL;
    }
    if (order > 0 || file.runtime) {
        /* The old one must go first, since it removes its probe. */
        g_hash_table_remove(jit->processes, pid);
        if (g_hash_table_size(jit->processes) >= PROCESSES_MAX)
            make_room(jit);
        entry = g_new(struct entry, 1);
        *entry = (struct entry){.process = jit_process_new(&jit->services, sample, file),
                                .uid = sample->identity->uid,
                                .sampled_ns = sample->time_ns};
        g_hash_table_insert(jit->processes, pid, entry);
    }
    entry->next_search_ns = file.runtime ? INT64_MAX : sample->time_ns + SEARCH_INTERVAL_NS;
    return entry->process;
}

static void explain(struct module *module, const struct vm_facts *facts)
{
    struct module_description *description = &module->description;
    if (g_strcmp0(description->unread_reason, facts->unread_reason) == 0)
        return;
    g_free((char *)description->unread_reason);
    description->unread_reason = g_strdup(facts->unread_reason);
    if (description->kind == MODULE_ANONYMOUS)
        description->language = facts->unread_reason ? facts->language : LANGUAGE_NONE;
    module_describe_again(module);
}

/* `rule` is NULL in generated code. */
static enum runtime_step step_frame(struct jit *jit, const struct unwind_rule *rule,
                                    const struct unwinding_sample *sample,
                                    struct unwind_cursor *cursor)
{
    struct jit_section section;
    struct jit_frame frame = {.sample = sample, .cursor = cursor};
    frame.process = find_process(jit, sample, cursor->registers.user, &frame.is_pending);
    if (!frame.process)
        return frame.is_pending ? RUNTIME_STEP_PENDING : RUNTIME_STEP_FAILED;
    frame.section =
        jit_process_note_sample(frame.process, sample, cursor->registers.user, &section);

    const struct vm_facts *facts = jit_process_facts(frame.process);
    uint64_t address = cursor->registers.values[REGISTER_IP] - cursor->is_return_address;
    /* A JVM that no worker can describe is like any other JIT, and so is a library's own code. */
    bool is_java = facts->runtime == RUNTIME_HOTSPOT &&
                   (facts->code_end ? address >= facts->code_start && address < facts->code_end
                                    : !facts->unread_reason);
    enum runtime_step step = facts->runtime == RUNTIME_V8
                                 ? rule ? v8_step_builtin(&frame, rule) : v8_step_generated(&frame)
                             : rule    ? RUNTIME_STEP_BY_RULE
                             : is_java ? hotspot_step(&frame)
                                       : other_jit_step(&frame);
    if (frame.is_pending) {
        jit_process_note_pending(frame.process, cursor->frame_count);
        return RUNTIME_STEP_PENDING;
    }
    if (facts->language && facts->was_unread) {
        explain(site_table_markers(jit_process_sites(frame.process)), facts);
        /* Any other module may be shared with a process that can be read. */
        const struct mapping *mapping = mapping_table_find(sample->mappings, address);
        if (mapping->module->description.kind == MODULE_ANONYMOUS &&
            (!mapping->mapped_ns || mapping->mapped_ns >= sample->identity->start_ns))
            explain(mapping->module, facts);
    }
    return step;
}

static enum runtime_step step(void *state, const struct unwind_rule *rule,
                              const struct unwinding_sample *sample, struct unwind_cursor *cursor)
{
    return step_frame(state, rule, sample, cursor);
}

static enum runtime_step step_generated(void *state, const struct unwinding_sample *sample,
                                        struct unwind_cursor *cursor)
{
    return step_frame(state, NULL, sample, cursor);
}

/* It inserts nothing. But V8 runs its own C++ for a while before any script, and a worker that
 * starts then is ready in time. */
static void splice_frames(void *state, const struct user_state *user,
                          const struct unwinding_sample *sample, bool, struct frame_list *list)
{
    const struct frame *leaf = list->frames;
    while (leaf < list->frames + list->count && leaf->kind == FRAME_KERNEL)
        leaf++;
    if (user->runtime.kind == RUNTIME_JIT || leaf == list->frames + list->count ||
        leaf->location->module->runtime != RUNTIME_V8)
        return;
    bool is_pending;
    struct jit_process *process = find_process(state, sample, user, &is_pending);
    if (process)
        jit_process_note_sample(process, sample, user, &(struct jit_section){0});
}

static void forget_process(void *state, uint32_t pid)
{
    g_hash_table_remove(((struct jit *)state)->processes, GUINT_TO_POINTER(pid));
}

static gboolean sweep_process(void *, void *entry, void *now_ns)
{
    return !jit_process_sweep(((struct entry *)entry)->process, *(int64_t *)now_ns);
}

static void sweep(void *state, int64_t now_ns)
{
    struct jit *jit = state;
    jit_workers_sweep(jit->services.workers, now_ns);
    g_hash_table_foreach_remove(jit->processes, sweep_process, &now_ns);
}

static void evict_sites(void *, void *entry, void *)
{
    site_table_evict(jit_process_sites(((struct entry *)entry)->process));
}

static void evict(void *state)
{
    g_hash_table_foreach(((struct jit *)state)->processes, evict_sites, NULL);
}

static void count_lack(void *, void *entry, void *usage)
{
    ((struct symbolizer_usage *)usage)->processes_without_worker +=
        jit_process_lacks_worker(((struct entry *)entry)->process);
}

static void add_usage(void *state, struct symbolizer_usage *usage)
{
    struct jit *jit = state;
    jit_workers_add_usage(jit->services.workers, usage);
    g_hash_table_foreach(jit->processes, count_lack, usage);
}

const struct runtime jit_runtime = {
    .id = RUNTIME_JIT,
    .start = start,
    .stop = stop,
    .forget_sampler = forget_sampler,
    .describe_file = describe_file,
    .claim_code = claim_code,
    .step = step,
    .step_generated = step_generated,
    .splice = splice_frames,
    .forget_process = forget_process,
    .sweep = sweep,
    .evict = evict,
    .add_usage = add_usage,
};
