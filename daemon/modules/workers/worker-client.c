#include "daemon/modules/workers/worker-client.h"

#include <fcntl.h>

#include "common/clock.h"
#include "daemon/modules/files/embedded-modules.h"
#include "daemon/modules/workers/retry-policy.h"
#include "daemon/modules/workers/turn-queue.h"
#include "daemon/modules/workers/worker-pool.h"
#include "daemon/modules/workers/worker-reply.h"
#include "daemon/os/log.h"
#include "daemon/os/timer.h"

#define BATCH_MAX_LOCATIONS 256
#define OPENINGS_MAX 32
/* No other request is sent for this long while a file is being opened. A borrowed file keeps its
 * mount busy, so it must be sent to a worker as soon as it is open. */
#define OPENING_WAIT_MS 20
#define DEBUG_QUERIES_MAX 64 /* for one request */
/* A file is given up after it has changed, or has failed to open in time, this often in a row. */
#define REOPENINGS_MAX 4
/* Rate limit on reloading a file for names or lines: the pause is this many times the CPU time of
 * the last load, up to LOAD_PAUSE_MAX_NS. It does not apply while a client is waiting. */
#define LOAD_PAUSE_FACTOR 20
#define HURRY_NS (300 * NS_PER_MS)

static const struct worker_role roles[] = {
    [NEED_RULE] = {WORKER_ROLE_RULES, 5, MEMORY_RULES_WORKER, {20, 20, 96}},
    [NEED_NAME] = {WORKER_ROLE_NAMES, 30, MEMORY_NAMES_WORKER, {36, 36, 144}},
    [NEED_LINES] = {WORKER_ROLE_LINES, 30, MEMORY_LINES_WORKER, {8, 48, 128}},
};

/* Waking a worker costs more than one lookup, so lookups are collected for this long. The delay for
 * rules is short, because samples wait for them. Lines need no delay: their lookups are queued in
 * batches, as the names arrive. */
static const unsigned batch_delays_ms[] = {[NEED_RULE] = 40, [NEED_NAME] = 600, [NEED_LINES] = 0};

/* A module whose file is being opened, or is open and waits to be sent to a worker. */
struct opening {
    struct worker_client *client;
    struct module *module;
    struct opened_file opened;
    unsigned close_count; /* the module's `close_count` when the opening began */
};

struct request {
    struct worker *worker;     /* NULL while no request is in progress */
    struct module *module;     /* NULL if the worker is only told to close files */
    struct opened_file opened; /* keeps its descriptor only if the file is borrowed */
    bool is_load;              /* the file is new to the worker */
    size_t lookup_count;
    uint64_t start_cpu_ns;
    unsigned debug_query_count;
    /* This worker is not allowed to see the module's debug file, so its answer will be
     * discarded. */
    bool needs_other_worker;

    /* The request cannot end while a debug file is being opened, even if its worker has stopped. */
    bool awaits_debug_file;
    bool has_lost_worker;   /* the worker ended during this request */
    bool has_worker_failed; /* it ended by a fault, and was not stopped for the memory budget */
};

struct worker_client {
    enum need need;
    struct worker_pool *pool;
    struct retry_policy retries;
    sd_event_source *timer;
    int64_t hurried_until_ns;
    uint32_t failure_count;

    /* Each scheduled module is in exactly one of these six places. */
    struct turn_queue waiting;
    struct module *next; /* goes before the modules in `waiting` */
    GQueue deferred;     /* until the next sweep */
    GQueue opening;      /* struct opening */
    GQueue opened;       /* struct opening */
    struct request request;

    int64_t opening_wait_ends_ns; /* see OPENING_WAIT_MS */
};

/* Fails all of the module's pending lookups. */
static void give_up(struct worker_client *client, struct module *module, bool is_for_good)
{
    struct pending_lookups *pending = &module->pending[client->need];
    pending->is_abandoned = is_for_good;
    module->has_failed_lookups |=
        !is_for_good && !(client->need == NEED_LINES && module->are_lines_too_large);
    worker_pool_close_file(client->pool, module->id);
    module_finish_lookups(module, client->need, pending->locations->len);
    module_unschedule(module, client->need);
}

static void requeue(struct worker_client *client, struct module *module)
{
    if (!module_unschedule(module, client->need))
        turn_queue_push(&client->waiting, module);
}

static bool is_hurried(const struct worker_client *client)
{
    return clock_boot_ns() < client->hurried_until_ns;
}

static void update_priority(struct worker_client *client)
{
    worker_pool_set_priority(client->pool, client->need == NEED_LINES && !is_hurried(client));
}

/* If `opened` has a descriptor, the worker loads that file, and this function takes ownership. */
static void send_request(struct worker_client *client, struct worker *worker, struct module *module,
                         struct opened_file opened)
{
    uint64_t offsets[BATCH_MAX_LOCATIONS];
    Profd__WorkerRequest message = PROFD__WORKER_REQUEST__INIT;
    message.files_to_close = (uint64_t *)worker->loaded.closing->data;
    message.n_files_to_close = worker->loaded.closing->len;
    message.offsets = offsets;
    message.is_borrowed = opened.outcome == OPEN_BORROWED;
    if (module) {
        const GPtrArray *locations = module->pending[client->need].locations;
        message.file = module->id;
        message.image_start = file_module_image_start(module);
        message.n_offsets = MIN(locations->len, BATCH_MAX_LOCATIONS);
        for (size_t i = 0; i < message.n_offsets; i++)
            offsets[i] = ((const struct location *)locations->pdata[i])->offset;
        worker->used_ns = clock_boot_ns();
    }
    client->request = (struct request){
        .worker = worker,
        .module = module,
        .opened = opened,
        .is_load = opened.fd >= 0,
        .lookup_count = message.n_offsets,
        .start_cpu_ns = worker_process_cpu_ns(worker->process),
    };
    update_priority(client);
    worker_process_send(worker->process, &message, opened.fd);
    g_array_set_size(worker->loaded.closing, 0);
    if (module && !message.is_borrowed)
        file_module_close(module, &client->request.opened.fd);
}

/* Sends the opened file to a worker, with its first lookups. Frees `opening`. */
static void load(struct worker_client *client, struct opening *opening)
{
    struct module *module = opening->module;
    struct file_trust *debug_trust = &module->pending[client->need].debug_trust;
    /* This happens only if the file's owner or permissions have changed. */
    if (!file_trust_may_share(opening->opened.trust, *debug_trust))
        *debug_trust = (struct file_trust){0};

    bool is_banned = retry_policy_is_banned(&client->retries, module);
    struct file_trust trust = file_trust_merge(opening->opened.trust, *debug_trust);
    struct worker *worker = is_banned ? NULL : worker_pool_acquire(client->pool, trust);
    if (!worker) {
        file_module_close(module, &opening->opened.fd);
        give_up(client, module, is_banned);
    } else {
        if (opening->opened.outcome != OPEN_BORROWED)
            loaded_files_add(&worker->loaded, module->id, opening->opened);
        worker->memory.load_count++;
        send_request(client, worker, module, opening->opened);
        /* If the module has closed its file since the opening began, the worker must too. */
        if (opening->close_count != module->close_count)
            loaded_files_close(&worker->loaded, module->id);
    }
    g_free(opening);
}

static void on_opened(void *context, struct opened_file opened)
{
    g_autofree struct opening *opening = context;
    struct worker_client *client = opening->client;
    struct module *module = opening->module;
    if (g_queue_peek_tail(&client->opening) == opening)
        client->opening_wait_ends_ns = 0;
    g_queue_remove(&client->opening, opening);
    opening->opened = opened;
    if (client->need == NEED_LINES)
        module->are_lines_too_large = opened.outcome == OPEN_TOO_LARGE;

    if (opened.fd < 0) {
        /* A file that cannot be reached now may be found through the next process that maps it. */
        give_up(client, module,
                opened.outcome == OPEN_STUCK &&
                    ++module->pending[client->need].failures >= REOPENINGS_MAX);
    } else if (!client->request.worker) {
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
    struct worker *worker = worker_pool_find(client->pool, module->id);
    int64_t now_ns = clock_boot_ns();
    if (worker) {
        send_request(client, worker, module,
                     loaded_files_find(&worker->loaded, module->id)->opened);
    } else if (client->opening.length >= OPENINGS_MAX ||
               (now_ns < module->pending[client->need].next_load_ns && !is_hurried(client))) {
        g_queue_push_tail(&client->deferred, module);
    } else {
        struct opening *opening = g_new(struct opening, 1);
        *opening = (struct opening){client, module, {.fd = -1}, module->close_count};
        g_queue_push_tail(&client->opening, opening);
        client->opening_wait_ends_ns = now_ns + OPENING_WAIT_MS * NS_PER_MS;
        file_module_open(module, client->need, on_opened, opening);
    }
}

/* Starts the next request, if there is any work. */
static int on_timer(sd_event_source *source, uint64_t now_us G_GNUC_UNUSED, void *context)
{
    struct worker_client *client = context;
    while (!client->request.worker) {
        struct worker *closing = worker_pool_find_closing(client->pool);
        if (client->opened.length > 0) {
            load(client, g_queue_pop_head(&client->opened));
        } else if (clock_boot_ns() < client->opening_wait_ends_ns) {
            timer_arm(source, OPENING_WAIT_MS);
            break;
        } else if (closing) {
            /* Closing comes before lookups. Otherwise one worker's steady lookups could leave
             * deleted files open in another worker. */
            send_request(client, closing, NULL, (struct opened_file){.fd = -1});
        } else if (client->next) {
            take_turn(client, g_steal_pointer(&client->next));
        } else if (!turn_queue_is_empty(&client->waiting)) {
            take_turn(client, turn_queue_pop(&client->waiting, client->need));
        } else {
            break;
        }
    }
    return 0;
}

/* Returns the request's module, or NULL. The caller must requeue the module or give it up. */
static struct module *end_request(struct worker_client *client)
{
    struct module *module = client->request.module;
    if (module)
        file_module_close(module, &client->request.opened.fd);
    client->request = (struct request){0};
    timer_arm(client->timer, 0);
    return module;
}

/* Like end_request(), for a worker that has stopped. Returns NULL if the request was not that
 * worker's, or if on_debug_file() will end the request later. */
static struct module *abort_request(struct worker_client *client, const struct worker *stopped,
                                    bool has_failed)
{
    if (stopped != client->request.worker)
        return NULL;
    client->request.has_lost_worker = true;
    client->request.has_worker_failed = has_failed;
    return client->request.awaits_debug_file ? NULL : end_request(client);
}

static void retry_after_failure(struct worker_client *client, struct module *module,
                                enum worker_failure failure, enum memory_outlook outlook)
{
    enum retry retry = retry_policy_decide(&client->retries, module, failure, outlook);
    if (retry == RETRY_IN_TURN) {
        requeue(client, module);
    } else if (retry == RETRY_FIRST) {
        if (client->next)
            turn_queue_push(&client->waiting, client->next);
        client->next = module;
    } else {
        give_up(client, module, retry == GIVE_UP_FOR_GOOD);
    }
}

static void on_failed(void *context, struct worker *worker, enum worker_failure failure,
                      enum memory_outlook outlook)
{
    struct worker_client *client = context;
    /* Running out of memory is routine: it is how a worker evicts its files. Every other failure is
     * logged, even an idle worker's, because `profctl status` counts them and points to the log. */
    if (failure != WORKER_LACKS_MEMORY) {
        const struct module *read =
            worker == client->request.worker ? client->request.module : NULL;
        client->failure_count++;
        log_line(LOG_NOTICE, "the worker for %s %s while %s%s", roles[client->need].name,
                 worker_failure_verb(failure), read ? "reading " : "idle",
                 read ? read->description.path : "");
    }
    struct module *module = abort_request(client, worker, true);
    if (module)
        retry_after_failure(client, module, failure, outlook);
}

static void on_evicted(void *context, struct worker *worker)
{
    struct worker_client *client = context;
    struct module *module = abort_request(client, worker, false);
    if (module)
        requeue(client, module);
}

/* Returns whether the request's worker may be given this debug file. If only another worker may,
 * the module moves there after this request. If the module and the debug file may not share any
 * worker, the debug file is ignored. */
static bool admit_debug_file(struct worker_client *client, struct file_trust trust)
{
    struct request *request = &client->request;
    struct file_trust *debug_trust = &request->module->pending[client->need].debug_trust;
    if (!file_trust_may_share(file_trust_merge(request->opened.trust, *debug_trust), trust)) {
        log_line(LOG_DEBUG, "ignoring a debug file of %s: another user controls or may not read it",
                 request->module->description.path);
        return false;
    }
    *debug_trust = file_trust_merge(*debug_trust, trust);
    request->needs_other_worker |= !worker_admit(request->worker, trust);
    return !request->needs_other_worker;
}

static void send_debug_file(struct worker_client *client, const struct opened_file *opened)
{
    struct request *request = &client->request;
    Profd__WorkerRequest message = PROFD__WORKER_REQUEST__INIT;
    if (opened->fd >= 0 && !admit_debug_file(client, opened->trust)) {
        /* An empty file makes the worker ask for the next candidate. */
        scoped_fd int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
        worker_process_send(request->worker->process, &message, empty);
        return;
    }
    request->module->has_debug_file |= opened->fd >= 0;
    message.is_borrowed = opened->outcome == OPEN_BORROWED;
    if (message.is_borrowed)
        loaded_files_close(&request->worker->loaded, request->module->id);
    worker_process_send(request->worker->process, &message, opened->fd);
}

static void on_debug_file(void *context, struct opened_file opened)
{
    struct worker_client *client = context;
    scoped(module) module = module_ref(client->request.module);
    client->request.awaits_debug_file = false;
    if (client->request.has_worker_failed) {
        retry_after_failure(client, end_request(client), WORKER_CRASHED, MEMORY_RETRY_NOW);
    } else if (client->request.has_lost_worker) {
        requeue(client, end_request(client));
    } else if (opened.outcome == OPEN_TOO_LARGE && client->need == NEED_LINES) {
        module->are_lines_too_large = true;
        /* The pause is long because stopping the worker also unloads all of its other files. */
        module->pending[NEED_LINES].next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
        worker_stop(client->request.worker);
        give_up(client, end_request(client), false);
    } else {
        send_debug_file(client, &opened);
    }
    file_module_close(module, &opened.fd);
}

static bool handle_debug_query(struct worker_client *client, const Profd__WorkerDebugQuery *query)
{
    struct request *request = &client->request;
    if (!request->module || query->kind >= DEBUG_FILE_KIND_COUNT ||
        ++request->debug_query_count > DEBUG_QUERIES_MAX)
        return false;
    request->awaits_debug_file = true;
    file_module_open_debug(request->module, client->need, query, on_debug_file, client);
    return true;
}

static void record_cost(struct worker_client *client)
{
    const struct request *request = &client->request;
    int64_t now_ns = clock_boot_ns();
    int64_t cost_ns =
        (int64_t)(worker_process_cpu_ns(request->worker->process) - request->start_cpu_ns);
    struct loaded_file *file = loaded_files_find(&request->worker->loaded, request->module->id);
    if (file) {
        file->used_ns = now_ns;
        file->cost_ns = MAX(file->cost_ns, cost_ns);
    }
    if (request->is_load && !request->needs_other_worker && client->need != NEED_RULE)
        request->module->pending[client->need].next_load_ns =
            now_ns + MIN(cost_ns * LOAD_PAUSE_FACTOR, LOAD_PAUSE_MAX_NS);
}

static bool handle_answer(struct worker_client *client, const Profd__WorkerReply *reply)
{
    const struct request *request = &client->request;
    scoped(module) module = module_ref(request->module);
    struct pending_lookups *pending = &module->pending[client->need];
    record_cost(client);
    if (file_module_has_changed(module, &request->opened)) {
        /* The answer may describe other code. Opening the file again checks its content. */
        worker_pool_close_file(client->pool, module->id);
        if (++pending->failures < REOPENINGS_MAX)
            requeue(client, end_request(client));
        else
            give_up(client, end_request(client), true);
    } else if (request->needs_other_worker ||
               (client->need == NEED_RULE &&
                !file_module_take_images(module, &request->opened, reply))) {
        worker_pool_close_file(client->pool, module->id);
        requeue(client, end_request(client));
    } else if (reply->unreadable && client->need == NEED_RULE && file_module_has_images(module)) {
        /* An archive has no rules of its own, but a later lookup may find another image. */
        module_finish_lookups(module, NEED_RULE, request->lookup_count);
        requeue(client, end_request(client));
    } else if (reply->unreadable) {
        give_up(client, end_request(client), true);
    } else if (worker_reply_apply(reply, module, client->need, request->lookup_count)) {
        pending->failures = pending->memory_failures = 0;
        requeue(client, end_request(client));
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
        return handle_debug_query(client, reply->query);
    if (client->request.module)
        return handle_answer(client, reply);
    end_request(client);
    return true;
}

struct worker_client *worker_client_new(sd_event *loop, const struct worker_program *program,
                                        enum need need, struct memory_budget *budget)
{
    struct worker_client *client = g_new0(struct worker_client, 1);
    struct worker_pool_listener listener = {on_reply, on_failed, on_evicted, client};
    client->need = need;
    client->pool = worker_pool_new(loop, program, &roles[need], budget, listener);
    client->timer = timer_new(loop, on_timer, client);
    retry_policy_init(&client->retries, need, roles[need].name);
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
    end_request(client);
    worker_pool_free(client->pool);
    sd_event_source_disable_unref(client->timer);
    turn_queue_clear(&client->waiting);
    g_queue_clear(&client->deferred);
    g_queue_clear_full(&client->opening, discard_opening);
    g_queue_clear_full(&client->opened, discard_opening);
    retry_policy_clear(&client->retries);
    g_free(client);
}

void worker_client_add(struct worker_client *client, struct module *module)
{
    turn_queue_push(&client->waiting, module);
    timer_arm(client->timer,
              MIN(batch_delays_ms[client->need], file_module_delay_limit_ms(module, client->need)));
}

static void requeue_deferred(struct worker_client *client)
{
    while (client->deferred.length > 0) {
        turn_queue_push(&client->waiting, g_queue_pop_head(&client->deferred));
        timer_arm(client->timer, 0);
    }
}

void worker_client_hurry(struct worker_client *client)
{
    client->hurried_until_ns = clock_boot_ns() + HURRY_NS;
    update_priority(client);
    requeue_deferred(client);
    if (!turn_queue_is_empty(&client->waiting))
        timer_arm(client->timer, 0);
}

void worker_client_forget(struct worker_client *client, const struct module *module)
{
    worker_pool_close_file(client->pool, module->id);
    if (worker_pool_find_closing(client->pool))
        timer_arm(client->timer, 0);
}

void worker_client_sweep(struct worker_client *client, int64_t now_ns)
{
    update_priority(client);
    requeue_deferred(client);
    worker_pool_sweep(client->pool, now_ns, client->request.worker);
    if (worker_pool_find_closing(client->pool))
        timer_arm(client->timer, 0);
}

void worker_client_add_usage(const struct worker_client *client, struct symbolizer_usage *usage)
{
    worker_pool_add_usage(client->pool, usage);
    usage->workers_killed += client->failure_count;
}
