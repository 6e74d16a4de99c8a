#include "client/model/idle-waits.h"

#include "client/filter/standard-library.h"
#include "client/model/runtimes.h"
#include "client/model/waiting-functions.h"
#include "common/stream/intern-table.h"

/* The usual waits at a resting place are at least this share of its thread's waiting. */
#define RESTING_MIN_PERCENT 5
#define PLACE_MULTIPLIER 0x100000001b3

/* What a stack says about a wait in it. Its chain is its functions, whatever their lines and
 * whether or not they are inlined. That leaves out runtimes and standard libraries, whose depth
 * says nothing about the program. */
struct stack_facts {
    uint64_t place;    /* a hash of the chain */
    uint16_t depth;    /* of the chain */
    uint8_t meaning;   /* enum wait_meaning: that of the outermost function that has one */
    bool has_code : 1; /* outside the kernel */
    bool has_script : 1;
    bool ends_in_own_python : 1; /* the innermost script is Python's, and is in the chain */
    bool sleeps : 1;
    bool lacks_frames : 1;
    bool is_needed : 1;
};

/* The waits of one thread with one chain and one reason, which the first two rules leave open. */
struct place_total {
    uint64_t place;
    uint32_t thread;
    uint16_t depth;
    uint16_t reason;
    int64_t usual_ns; /* leaves out the waits with SAMPLE_UNUSUAL */
    int64_t end_ns;   /* of the latest wait */
    int64_t visits;   /* how many waits there were */
    bool is_one_off;  /* it is a single wait, which began in the profile */
};
#define PLACE_KEY_BYTES offsetof(struct place_total, usual_ns)

struct thread_facts {
    uint32_t first;        /* the first dictionary thread of this task */
    unsigned idle_reasons; /* from waiting_program_idle_reasons() */
    /* Only that first thread has the rest. */
    struct place_total resting; /* zeros if there is none */
    int64_t waited_ns;
    bool rests_in_known_function;
};

struct idle_waits {
    struct range range; /* the profile's */
    bool is_live;       /* its open waits may not have arrived yet */
    struct stack_facts *stacks;
    struct thread_facts *threads;
};

enum answer {
    ANSWER_OPEN,
    ANSWER_IDLE,
    ANSWER_HELD_UP
};

static bool is_programs_own(const struct dictionary *dictionary, const struct module_entry *module,
                            const struct function_entry *entry)
{
    const char *path = dictionary_string(dictionary, module->path);
    const char *slash = strrchr(path, '/');
    struct function function = {
        .name = dictionary_string(dictionary, entry->name),
        .module = module->kind == MODULE_VDSO ? "[vdso]"
                  : slash                     ? slash + 1
                                              : path,
        .signature = entry->signature ? dictionary_string(dictionary, entry->signature) : NULL,
        .is_script = module->kind == MODULE_SCRIPT,
    };
    function.file = function.is_script ? path : dictionary_string(dictionary, entry->file);
    return runtime_role(dictionary, module, function.name) != ROLE_RUNTIME &&
           !function_is_standard(&function) && !path_is_standard_extension(path);
}

/* Returns the facts of a stack that has this location alone. */
static struct stack_facts read_location(const struct dictionary *dictionary, uint32_t id)
{
    const struct location_entry *location = dictionary_location(dictionary, id);
    const struct module_entry *module = dictionary_module(dictionary, location->module);
    struct stack_facts facts = {
        .is_needed = true,
        .has_code = module->kind != MODULE_KERNEL && module->kind != MODULE_UNKNOWN,
        .has_script = module->kind == MODULE_SCRIPT,
        .lacks_frames = module->kind == MODULE_SCRIPT && module->file_id == FILE_ID_PLACEHOLDER,
    };
    size_t count;
    const struct source_frame *frames = dictionary_frames(dictionary, id, &count);
    for (size_t i = 0; facts.has_code && !facts.lacks_frames && i < MAX(count, 1); i++) {
        uint32_t function = count ? frames[i].function : 0;
        const struct function_entry *entry = dictionary_function(dictionary, function);
        const char *name = dictionary_string(dictionary, entry->name);
        facts.meaning = facts.meaning ?: waiting_function_meaning(name);
        facts.sleeps |= waiting_function_sleeps(name);
        if (!is_programs_own(dictionary, module, entry))
            continue;
        facts.place =
            facts.place * PLACE_MULTIPLIER + (entry->name ?: (uint64_t)(function ?: id) << 32);
        facts.depth++;
    }
    facts.ends_in_own_python =
        facts.has_script && facts.depth && module->language == LANGUAGE_PYTHON;
    return facts;
}

static struct stack_facts extend_stack(struct stack_facts caller, struct stack_facts location)
{
    struct stack_facts facts = caller;
    for (unsigned i = 0; i < location.depth; i++)
        facts.place *= PLACE_MULTIPLIER;
    facts.place += location.place;
    facts.depth = MIN(caller.depth + location.depth, UINT16_MAX);
    facts.has_code |= location.has_code;
    facts.has_script |= location.has_script;
    facts.sleeps |= location.sleeps;
    facts.lacks_frames |= location.lacks_frames;
    if (location.has_script)
        facts.ends_in_own_python = location.ends_in_own_python;
    /* An event loop also calls the work, which may wait for something else. */
    if (caller.meaning == MEANING_NONE || (caller.meaning == MEANING_LOOP && location.meaning))
        facts.meaning = location.meaning;
    return facts;
}

static void read_stacks(struct stack_facts *stacks, const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    for (uint32_t id = count; id > 0; id--)
        stacks[dictionary_stack(dictionary, id)->parent].is_needed |= stacks[id].is_needed;
    g_autofree struct stack_facts *locations =
        g_new0(struct stack_facts, (size_t)dictionary_count(dictionary, ENTRY_LOCATION) + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        if (!stacks[id].is_needed)
            continue;
        if (!locations[node->location].is_needed)
            locations[node->location] = read_location(dictionary, node->location);
        stacks[id] = extend_stack(stacks[node->parent], locations[node->location]);
    }
}

/* A task has several dictionary threads if its name changes, or its process's. */
static struct thread_facts *read_threads(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    struct thread_facts *threads = g_new0(struct thread_facts, (size_t)count + 1);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= count; id++) {
        const struct thread_entry *thread = dictionary_thread(dictionary, id);
        const struct process_entry *process = dictionary_process(dictionary, thread->process);
        uint32_t known =
            GPOINTER_TO_UINT(g_hash_table_lookup(latest, GUINT_TO_POINTER(thread->tid)));
        const struct process_entry *earlier =
            dictionary_process(dictionary, dictionary_thread(dictionary, known)->process);
        bool is_same = known && !process->pool && earlier->start_ns == process->start_ns &&
                       earlier->pid == process->pid && earlier->name == process->name;
        threads[id].first = is_same ? known : id;
        threads[id].idle_reasons =
            waiting_program_idle_reasons(dictionary_string(dictionary, process->name));
        g_hash_table_insert(latest, GUINT_TO_POINTER(thread->tid),
                            GUINT_TO_POINTER(threads[id].first));
    }
    return threads;
}

static bool has_place(const struct idle_waits *idle, const struct sample *wait)
{
    const struct stack_facts *stack = &idle->stacks[wait->stack];
    return stack->has_code && !stack->lacks_frames && !(wait->flags & SAMPLE_INCOMPLETE);
}

static enum wait_reason reason_of(const struct idle_waits *idle, const struct sample *wait)
{
    enum wait_reason reason = wait_reason_of(wait->flags);
    return reason == WAIT_LOCK && idle->stacks[wait->stack].sleeps ? WAIT_SLEEP : reason;
}

/* Work most often arrives by a condition variable or a poll. */
static bool is_typical_rest(enum wait_reason reason)
{
    return reason == WAIT_LOCK || reason == WAIT_POLL;
}

/* Applies the first two rules. */
static enum answer judge(const struct idle_waits *idle, const struct sample *wait)
{
    const struct stack_facts *stack = &idle->stacks[wait->stack];
    enum wait_reason reason = reason_of(idle, wait);
    if (idle->threads[wait->thread].idle_reasons >> reason & 1)
        return ANSWER_IDLE;
    if (reason == WAIT_CPU || reason == WAIT_DISK || reason == WAIT_PAGE ||
        wait->flags & SAMPLE_HELD || stack->meaning == MEANING_HELD_UP)
        return ANSWER_HELD_UP;
    /* Python's queues, events and conditions wait in its standard library. Its locks do not. */
    if (reason == WAIT_LOCK && stack->ends_in_own_python)
        return ANSWER_HELD_UP;
    /* A pool or a server of a standard library has not called the program yet. */
    if (stack->has_script && !stack->depth && has_place(idle, wait) && is_typical_rest(reason))
        return ANSWER_IDLE;
    bool polls_for_work =
        stack->meaning == MEANING_LOOP && reason == WAIT_POLL && !stack->has_script;
    return stack->meaning == MEANING_IDLE || polls_for_work ? ANSWER_IDLE : ANSWER_OPEN;
}

static struct place_total place_of(const struct idle_waits *idle, const struct sample *wait)
{
    const struct stack_facts *stack = &idle->stacks[wait->stack];
    return (struct place_total){.place = stack->place,
                                .thread = idle->threads[wait->thread].first,
                                .depth = stack->depth,
                                .reason = reason_of(idle, wait)};
}

static void add_wait(struct idle_waits *idle, struct intern_table *places,
                     const struct sample *wait)
{
    enum answer answer = judge(idle, wait);
    struct place_total key = place_of(idle, wait);
    struct thread_facts *thread = &idle->threads[key.thread];
    thread->rests_in_known_function |= answer == ANSWER_IDLE && !thread->idle_reasons;
    if (answer != ANSWER_OPEN || !has_place(idle, wait))
        return;
    thread->waited_ns += wait->weight_ns;
    key.is_one_off = wait->time_ns > idle->range.since_ns;
    key.visits = !(wait->flags & SAMPLE_SUMMED);
    key.end_ns = wait->time_ns;
    uint32_t hash = intern_table_hash(places, &key, PLACE_KEY_BYTES);
    uint32_t id = intern_table_find(places, &key, PLACE_KEY_BYTES, hash, intern_table_starts_with)
                      ?: intern_table_insert(places, &key, hash);
    struct place_total *total = intern_table_entry(places, id);
    total->is_one_off &= !(wait->flags & SAMPLE_SUMMED) && wait->time_ns == total->end_ns;
    total->visits += wait->flags & SAMPLE_SUMMED ? wait->count : wait->time_ns != total->end_ns;
    total->end_ns = wait->time_ns + wait->weight_ns;
    total->usual_ns += wait->flags & SAMPLE_UNUSUAL ? 0 : wait->weight_ns;
}

static bool never_came_back(const struct idle_waits *idle, const struct place_total *place)
{
    return place->is_one_off && !idle->is_live &&
           !wait_reaches(place->end_ns, idle->range.until_ns);
}

/* A loop rests between any two jobs. So visits count, and not time, which a few stalls can win. */
static bool is_likelier_rest(const struct idle_waits *idle, const struct place_total *place,
                             const struct place_total *rival)
{
    if (place->depth != rival->depth)
        return place->depth < rival->depth;
    if (never_came_back(idle, place) != never_came_back(idle, rival))
        return never_came_back(idle, rival);
    if (is_typical_rest(place->reason) != is_typical_rest(rival->reason))
        return is_typical_rest(place->reason);
    return place->visits != rival->visits ? place->visits > rival->visits
                                          : place->usual_ns > rival->usual_ns;
}

static void offer_resting_place(struct idle_waits *idle, const struct place_total *total)
{
    struct thread_facts *thread = &idle->threads[total->thread];
    bool is_single_call = (total->reason == WAIT_SLEEP || total->reason == WAIT_NETWORK) &&
                          never_came_back(idle, total);
    if (!thread->rests_in_known_function && !is_single_call &&
        total->usual_ns > thread->waited_ns / 100 * RESTING_MIN_PERCENT &&
        (!thread->resting.thread || is_likelier_rest(idle, total, &thread->resting)))
        thread->resting = *total;
}

struct idle_waits *idle_waits_new(const struct profile *profile)
{
    const struct sample *samples = (const struct sample *)profile->batch->samples->data;
    guint count = profile->batch->samples->len;
    guint first = 0;
    while (first < count && !(samples[first].flags & SAMPLE_OFF_CPU))
        first++;
    if (first == count)
        return NULL;

    struct idle_waits *idle = g_new(struct idle_waits, 1);
    idle->range = (struct range){profile->since_ns, profile->until_ns};
    idle->is_live = profile->is_live;
    idle->threads = read_threads(profile->dictionary);
    idle->stacks =
        g_new0(struct stack_facts, (size_t)dictionary_count(profile->dictionary, ENTRY_STACK) + 1);
    for (guint i = first; i < count; i++)
        idle->stacks[samples[i].stack].is_needed |= !!(samples[i].flags & SAMPLE_OFF_CPU);
    read_stacks(idle->stacks, profile->dictionary);

    struct intern_table places;
    intern_table_init(&places, sizeof(struct place_total));
    for (guint i = first; i < count; i++)
        if (samples[i].flags & SAMPLE_OFF_CPU)
            add_wait(idle, &places, &samples[i]);
    for (uint32_t id = 1; id <= places.count; id++)
        offer_resting_place(idle, intern_table_entry(&places, id));
    intern_table_clear(&places);
    return idle;
}

void idle_waits_free(struct idle_waits *idle)
{
    if (!idle)
        return;
    g_free(idle->stacks);
    g_free(idle->threads);
    g_free(idle);
}

static bool is_idle(const struct idle_waits *idle, const struct sample *wait)
{
    enum answer answer = judge(idle, wait);
    if (answer != ANSWER_OPEN)
        return answer == ANSWER_IDLE;
    if (!has_place(idle, wait))
        return !(wait->flags & SAMPLE_UNUSUAL);
    struct place_total place = place_of(idle, wait);
    return memcmp(&place, &idle->threads[place.thread].resting, PLACE_KEY_BYTES) == 0;
}

uint32_t idle_waits_classify(const struct idle_waits *idle, const struct sample *wait)
{
    return (wait->flags & ~SAMPLE_REASON_BITS) | wait_flags(reason_of(idle, wait)) |
           (is_idle(idle, wait) ? SAMPLE_IDLE : 0);
}
