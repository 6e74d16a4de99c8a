#include "daemon/modules/workers/worker-client.h"

#include "common/clock.h"
#include "daemon/modules/files/file-module.h"
#include "daemon/modules/workers/loaded-files.h"
#include "daemon/modules/workers/turn-queue.h"
#include "daemon/modules/workers/worker-memory.h"
#include "daemon/modules/workers/worker-process.h"
#include "daemon/modules/workers/worker-reply.h"
#include "daemon/os/log.h"
#include "daemon/os/timer.h"

#define BATCH_MAX_LOCATIONS 256
#define OPENINGS_MAX 32
/* The worker waits this long for the file whose turn it is, so that a borrowed one never waits. */
#define OPENING_WAIT_MS 20
#define DEBUG_QUERIES_MAX 64 /* for one batch */
#define KILLERS_MAX 4096
/* A crash or a stall may be the doing of another file. */
#define FAILURES_MAX 2
#define REOPENINGS_MAX 4
/* Enough new workers to grow from the least memory to the most. */
#define MEMORY_FAILURES_MAX 12
/* Unless a reply waits, loading one file again and again takes a twentieth of a CPU at most. */
#define LOAD_PAUSE_FACTOR 20
#define LOAD_PAUSE_MAX_NS (30 * NS_PER_S)
#define HURRY_NS (300 * NS_PER_MS)
/* A worker ends when it has had no file for this long. */
#define UNNEEDED_NS (30 * NS_PER_S)

static const struct role {
    const char *name;
    unsigned cpu_limit_s;
    /* Waking a worker costs more than answering it, so questions gather. Samples wait for rules,
     * but nothing waits for names. Questions for lines have gathered as names. */
    unsigned delay_ms;
    struct worker_sizes sizes;
} roles[] = {
    [NEED_RULE] = {WORKER_ROLE_RULES, 5, 40, {MEMORY_RULES_WORKER, 20, 20, 96}},
    [NEED_NAME] = {WORKER_ROLE_NAMES, 30, 600, {MEMORY_NAMES_WORKER, 36, 36, 144}},
    [NEED_LINES] = {WORKER_ROLE_LINES, 30, 0, {MEMORY_LINES_WORKER, 8, 48, 128}},
};

/* A module on its way to the worker. */
struct opening {
    struct worker_client *client;
    struct module *module;
    struct opened_file opened;
    unsigned close_count; /* the module's, when this began */
};

struct question {
    bool is_open;
    struct module *module;     /* NULL when the worker is only told to forget files */
    struct opened_file opened; /* has a descriptor only if it is borrowed */
    bool is_load;
    size_t count;
    uint64_t cpu_ns;
    unsigned debug_queries;
    bool awaits_debug_file;
    bool has_lost_worker;   /* while it awaited that */
    bool has_killed_worker; /* rather than lost it to the budget */
};

struct worker_client {
    enum need need;
    const struct role *role;
    struct worker_process *worker;
    struct worker_memory memory;
    int64_t asked_ns;
    int64_t hurried_until_ns;
    sd_event_source *timer;

    /* A claimed module is in one of these five, or in the question. */
    struct turn_queue waiting;
    struct module *next; /* it goes first, into a new worker */
    GQueue put_off;
    GQueue opening; /* struct opening, as is the next */
    GQueue opened;
    int64_t opening_awaited_until_ns; /* for the newest */
    struct question question;

    struct loaded_files loaded;
    GHashTable *killers; /* the file_id of each file that has killed a worker */
    uint32_t killed;
};

static void stop_worker(struct worker_client *client)
{
    worker_process_stop(client->worker);
    loaded_files_reset(&client->loaded);
    worker_memory_release(&client->memory);
}

static bool start_worker(struct worker_client *client)
{
    g_autoptr(GError) error = NULL;
    if (worker_process_is_running(client->worker) ||
        worker_process_start(client->worker, worker_memory_acquire(&client->memory), &error))
        return true;
    log_line(LOG_WARNING, "%s", error->message);
    stop_worker(client);
    return false;
}

static void give_up(struct worker_client *client, struct module *module, bool is_for_good)
{
    struct pending_lookups *pending = &module->pending[client->need];
    pending->is_abandoned = is_for_good;
    module->has_failed_lookups |=
        !is_for_good && !(client->need == NEED_LINES && module->are_lines_too_large);
    loaded_files_forget(&client->loaded, module->id);
    module_finish_lookups(module, client->need, pending->locations->len);
    module_unschedule(module, client->need);
}

static void take_turn_again(struct worker_client *client, struct module *module)
{
    if (!module_unschedule(module, client->need))
        turn_queue_push(&client->waiting, module);
}

static bool is_hurried(const struct worker_client *client)
{
    return clock_boot_ns() < client->hurried_until_ns;
}

static void set_priority(struct worker_client *client)
{
    worker_process_set_priority(client->worker, client->need == NEED_LINES && !is_hurried(client));
}

/* Takes the descriptor in `opened`, if it has one: the worker is then to load the file. */
static void ask(struct worker_client *client, struct module *module, struct opened_file opened)
{
    uint64_t offsets[BATCH_MAX_LOCATIONS];
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.forget = (uint64_t *)client->loaded.forgotten->data;
    request.n_forget = client->loaded.forgotten->len;
    request.offsets = offsets;
    request.is_borrowed = opened.outcome == OPEN_BORROWED;
    if (module) {
        const GPtrArray *locations = module->pending[client->need].locations;
        request.file = module->id;
        request.n_offsets = MIN(locations->len, BATCH_MAX_LOCATIONS);
        for (size_t i = 0; i < request.n_offsets; i++)
            offsets[i] = ((const struct location *)locations->pdata[i])->offset;
        client->asked_ns = clock_boot_ns();
    }
    client->question = (struct question){
        .is_open = true,
        .module = module,
        .opened = opened,
        .is_load = opened.fd >= 0,
        .count = request.n_offsets,
        .cpu_ns = worker_process_cpu_ns(client->worker),
    };
    set_priority(client);
    worker_process_send(client->worker, &request, opened.fd);
    g_array_set_size(client->loaded.forgotten, 0);
    if (module && !request.is_borrowed)
        file_module_close(module, &client->question.opened.fd);
}

static void load(struct worker_client *client, struct opening *opening)
{
    struct module *module = opening->module;
    bool is_killer = g_hash_table_contains(client->killers, &module->description.file_id);
    if (is_killer || !start_worker(client)) {
        file_module_close(module, &opening->opened.fd);
        give_up(client, module, is_killer);
    } else {
        if (opening->opened.outcome != OPEN_BORROWED)
            loaded_files_add(&client->loaded, module->id, opening->opened);
        client->memory.loads++;
        ask(client, module, opening->opened);
        /* The module has let go of what was opened, so the worker must too. */
        if (opening->close_count != module->close_count)
            loaded_files_forget(&client->loaded, module->id);
    }
    g_free(opening);
}

static void on_opened(void *context, struct opened_file opened)
{
    g_autofree struct opening *opening = context;
    struct worker_client *client = opening->client;
    struct module *module = opening->module;
    if (g_queue_peek_tail(&client->opening) == opening)
        client->opening_awaited_until_ns = 0;
    g_queue_remove(&client->opening, opening);
    opening->opened = opened;
    if (client->need == NEED_LINES)
        module->are_lines_too_large = opened.outcome == OPEN_TOO_LARGE;

    if (opened.fd < 0) {
        /* A file that is out of reach now may be found through its next process. */
        give_up(client, module,
                opened.outcome == OPEN_STUCK &&
                    ++module->pending[client->need].failures >= REOPENINGS_MAX);
    } else if (!client->question.is_open) {
        load(client, g_steal_pointer(&opening));
    } else if (opened.outcome == OPEN_BORROWED) {
        file_module_close(module, &opened.fd);
        turn_queue_push(&client->waiting, module);
    } else {
        g_queue_push_tail(&client->opened, g_steal_pointer(&opening));
    }
    timer_arm(client->timer, 0);
}

static void take_turn(struct worker_client *client, struct module *module)
{
    const struct loaded_file *file = loaded_files_find(&client->loaded, module->id);
    int64_t now_ns = clock_boot_ns();
    if (file) {
        ask(client, module, file->opened);
    } else if (client->opening.length >= OPENINGS_MAX ||
               (now_ns < module->pending[client->need].next_load_ns && !is_hurried(client))) {
        g_queue_push_tail(&client->put_off, module);
    } else {
        struct opening *opening = g_new(struct opening, 1);
        *opening = (struct opening){client, module, {.fd = -1}, module->close_count};
        g_queue_push_tail(&client->opening, opening);
        client->opening_awaited_until_ns = now_ns + OPENING_WAIT_MS * NS_PER_MS;
        file_module_open(module, client->need, on_opened, opening);
    }
}

static int on_timer(sd_event_source *source, uint64_t now_us G_GNUC_UNUSED, void *context)
{
    struct worker_client *client = context;
    while (!client->question.is_open) {
        if (client->opened.length > 0) {
            load(client, g_queue_pop_head(&client->opened));
        } else if (clock_boot_ns() < client->opening_awaited_until_ns) {
            timer_arm(source, OPENING_WAIT_MS);
            break;
        } else if (client->next) {
            take_turn(client, g_steal_pointer(&client->next));
        } else if (!turn_queue_is_empty(&client->waiting)) {
            take_turn(client, turn_queue_pop(&client->waiting, client->need));
        } else if (client->loaded.forgotten->len > 0) {
            ask(client, NULL, (struct opened_file){.fd = -1});
        } else {
            break;
        }
    }
    return 0;
}

/* Returns the module that it was about, which the caller must queue again or give up. */
static struct module *close_question(struct worker_client *client)
{
    struct module *module = client->question.module;
    if (module)
        file_module_close(module, &client->question.opened.fd);
    client->question = (struct question){0};
    timer_arm(client->timer, 0);
    return module;
}

/* As close_question(), after the worker has ended. NULL if on_debug_file() will see to it. */
static struct module *abandon_question(struct worker_client *client)
{
    stop_worker(client);
    client->question.has_lost_worker = true;
    return client->question.awaits_debug_file ? NULL : close_question(client);
}

static void give_up_for_good(struct worker_client *client, struct module *module, const char *fault)
{
    log_line(LOG_WARNING, "reading %s %s: it will have no more %s", module->description.path, fault,
             client->role->name);
    if (g_hash_table_size(client->killers) >= KILLERS_MAX)
        g_hash_table_remove_all(client->killers);
    g_hash_table_add(client->killers, g_memdup2(&module->description.file_id, sizeof(uint64_t)));
    give_up(client, module, true);
}

static void blame(struct worker_client *client, struct module *module, enum worker_end end)
{
    if (end != WORKER_OVERRAN && ++module->pending[client->need].failures < FAILURES_MAX)
        take_turn_again(client, module);
    else
        give_up_for_good(client, module,
                         end == WORKER_CRASHED ? "crashes the worker" : "takes too long");
}

static void take_shortage(struct worker_client *client, struct module *module,
                          enum shortage shortage)
{
    struct pending_lookups *pending = &module->pending[client->need];
    if (shortage == SHORTAGE_PERMANENT) {
        module->are_lines_too_large |= client->need == NEED_LINES;
        give_up_for_good(client, module, "takes too much memory");
    } else if (shortage == SHORTAGE_CURABLE && ++pending->memory_failures < MEMORY_FAILURES_MAX) {
        if (client->next)
            turn_queue_push(&client->waiting, client->next);
        pending->next_load_ns = 0;
        client->next = module;
    } else {
        pending->memory_failures = 0;
        if (client->need != NEED_RULE)
            pending->next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
        give_up(client, module, false);
    }
}

/* Status counts every such end and sends its reader to the log, even when no file is to blame. */
static void count_end(struct worker_client *client, enum worker_end end)
{
    static const char *const fates[] = {
        [WORKER_CRASHED] = "died",
        [WORKER_STALLED] = "stalled",
        [WORKER_OVERRAN] = "ran out of time",
    };
    const struct module *module = client->question.module;
    client->killed++;
    log_line(LOG_NOTICE, "the worker for %s %s while %s%s", client->role->name, fates[end],
             module ? "reading " : "idle", module ? module->description.path : "");
}

static void on_ended(void *context, enum worker_end end)
{
    struct worker_client *client = context;
    /* Running out of memory is how a worker evicts its files. */
    bool is_short = end == WORKER_LACKS_MEMORY;
    enum shortage shortage =
        is_short ? worker_memory_note_shortage(&client->memory) : SHORTAGE_CURABLE;
    if (!is_short)
        count_end(client, end);
    client->question.has_killed_worker = true;
    struct module *module = abandon_question(client);
    if (module && is_short)
        take_shortage(client, module, shortage);
    else if (module)
        blame(client, module, end);
}

static void reclaim(void *context, size_t room_bytes G_GNUC_UNUSED)
{
    struct worker_client *client = context;
    if (!worker_memory_is_reclaimable(&client->memory))
        return;
    struct module *module = abandon_question(client);
    if (module)
        take_turn_again(client, module);
}

static void on_debug_file(void *context, struct opened_file opened)
{
    struct worker_client *client = context;
    scoped(module) module = module_ref(client->question.module);
    client->question.awaits_debug_file = false;
    if (client->question.has_killed_worker) {
        blame(client, close_question(client), WORKER_CRASHED);
    } else if (client->question.has_lost_worker) {
        take_turn_again(client, close_question(client));
    } else if (opened.outcome == OPEN_TOO_LARGE && client->need == NEED_LINES) {
        module->are_lines_too_large = true;
        /* This ends the worker, with every file that it has loaded. */
        module->pending[NEED_LINES].next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
        give_up(client, abandon_question(client), false);
    } else {
        Profd__WorkerRequest answer = PROFD__WORKER_REQUEST__INIT;
        answer.is_borrowed = opened.outcome == OPEN_BORROWED;
        if (answer.is_borrowed)
            loaded_files_forget(&client->loaded, module->id);
        worker_process_send(client->worker, &answer, opened.fd);
    }
    file_module_close(module, &opened.fd);
}

static bool take_query(struct worker_client *client, const Profd__WorkerDebugQuery *query)
{
    struct question *question = &client->question;
    if (!question->module || query->kind > DEBUG_FILE_BY_PATH ||
        ++question->debug_queries > DEBUG_QUERIES_MAX)
        return false;
    question->awaits_debug_file = true;
    file_module_open_debug(question->module, client->need, query, on_debug_file, client);
    return true;
}

static void note_cost(struct worker_client *client)
{
    const struct question *question = &client->question;
    int64_t now_ns = clock_boot_ns();
    int64_t cost_ns = (int64_t)(worker_process_cpu_ns(client->worker) - question->cpu_ns);
    struct loaded_file *file = loaded_files_find(&client->loaded, question->module->id);
    if (file) {
        file->used_ns = now_ns;
        file->cost_ns = MAX(file->cost_ns, cost_ns);
    }
    if (question->is_load && client->need != NEED_RULE)
        question->module->pending[client->need].next_load_ns =
            now_ns + MIN(cost_ns * LOAD_PAUSE_FACTOR, LOAD_PAUSE_MAX_NS);
}

static bool take_answer(struct worker_client *client, const Profd__WorkerReply *reply)
{
    const struct question *question = &client->question;
    scoped(module) module = module_ref(question->module);
    struct pending_lookups *pending = &module->pending[client->need];
    note_cost(client);
    if (file_module_has_changed(module, &question->opened)) {
        /* The answer may be about other code. Opening the file again tells. */
        loaded_files_forget(&client->loaded, module->id);
        if (++pending->failures < REOPENINGS_MAX)
            take_turn_again(client, close_question(client));
        else
            give_up(client, close_question(client), true);
    } else if (reply->unreadable) {
        give_up(client, close_question(client), true);
    } else if (worker_reply_apply(reply, module, client->need, question->count)) {
        pending->failures = pending->memory_failures = 0;
        take_turn_again(client, close_question(client));
        file_module_note_reply(module, reply);
    } else {
        return false;
    }
    return true;
}

static bool on_reply(void *context, const Profd__WorkerReply *reply)
{
    struct worker_client *client = context;
    if (reply->query)
        return take_query(client, reply->query);
    if (client->question.module)
        return take_answer(client, reply);
    close_question(client);
    return true;
}

struct worker_client *worker_client_new(sd_event *loop, const struct worker_program *program,
                                        enum need need, struct memory_budget *budget)
{
    struct worker_client *client = g_new0(struct worker_client, 1);
    const struct role *role = &roles[need];
    struct worker_settings settings = {program,  role->name, role->cpu_limit_s,
                                       on_reply, on_ended,   client};
    client->need = need;
    client->role = role;
    client->memory = (struct worker_memory){.budget = budget, .sizes = &role->sizes};
    client->worker = worker_process_new(loop, settings);
    client->timer = timer_new(loop, on_timer, client);
    client->killers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    loaded_files_init(&client->loaded);
    memory_budget_join(budget, role->sizes.consumer, reclaim, client);
    return client;
}

static void discard_opening(void *pointer)
{
    struct opening *opening = pointer;
    file_module_close(opening->module, &opening->opened.fd);
    g_free(opening);
}

void worker_client_free(struct worker_client *client)
{
    memory_budget_join(client->memory.budget, client->role->sizes.consumer, NULL, NULL);
    close_question(client);
    worker_process_free(client->worker);
    sd_event_source_disable_unref(client->timer);
    turn_queue_clear(&client->waiting);
    g_queue_clear(&client->put_off);
    g_queue_clear_full(&client->opening, discard_opening);
    g_queue_clear_full(&client->opened, discard_opening);
    loaded_files_clear(&client->loaded);
    g_hash_table_unref(client->killers);
    g_free(client);
}

void worker_client_add(struct worker_client *client, struct module *module)
{
    turn_queue_push(&client->waiting, module);
    timer_arm(client->timer,
              MIN(client->role->delay_ms, file_module_delay_limit_ms(module, client->need)));
}

static void take_up_put_off(struct worker_client *client)
{
    while (client->put_off.length > 0) {
        turn_queue_push(&client->waiting, g_queue_pop_head(&client->put_off));
        timer_arm(client->timer, 0);
    }
}

void worker_client_hurry(struct worker_client *client)
{
    client->hurried_until_ns = clock_boot_ns() + HURRY_NS;
    set_priority(client);
    take_up_put_off(client);
    if (!turn_queue_is_empty(&client->waiting))
        timer_arm(client->timer, 0);
}

void worker_client_forget(struct worker_client *client, const struct module *module)
{
    loaded_files_forget(&client->loaded, module->id);
    if (client->loaded.forgotten->len > 0)
        timer_arm(client->timer, 0);
}

void worker_client_sweep(struct worker_client *client, int64_t now_ns)
{
    set_priority(client);
    take_up_put_off(client);
    if (client->question.is_open)
        return;
    struct process_memory memory = worker_process_memory(client->worker);
    loaded_files_sweep(&client->loaded, now_ns, memory.resident_bytes);
    if (worker_memory_shrink(&client->memory, now_ns, memory.own_bytes) ||
        (g_hash_table_size(client->loaded.by_id) == 0 && now_ns - client->asked_ns > UNNEEDED_NS))
        stop_worker(client);
    if (client->loaded.forgotten->len > 0)
        timer_arm(client->timer, 0);
}

void worker_client_add_usage(const struct worker_client *client, struct symbolizer_usage *usage)
{
    usage->workers_cpu_ns += worker_process_cpu_ns(client->worker);
    usage->workers_memory_bytes += worker_process_memory(client->worker).resident_bytes;
    usage->workers_killed += client->killed;
}
