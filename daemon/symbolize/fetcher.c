#include "daemon/symbolize/fetcher.h"

#include "common/clock.h"
#include "daemon/log.h"
#include "daemon/symbolize/file-table.h"
#include "daemon/symbolize/timer.h"
#include "daemon/symbolize/worker-process.h"
#include "daemon/symbolize/worker-reply.h"
#include "daemon/symbolize/worker/channel.h"

#define BATCH_MAX_SITES 256
#define OPENINGS_MAX 32
#define LOADED_MAX_FILES 128
#define DEBUG_QUERIES_MAX 64 /* for one batch */
#define KILLERS_MAX 4096
/* A crash or a stall may be the doing of another file, or of memory that others used up. */
#define STRIKES_MAX 2
#define REOPENINGS_MAX 4

/* A worker above this size unloads each file that has lain idle for RELOAD_FACTOR times as long as
 * it took to load: that bounds the cost of reloading to 0.1% of a CPU. */
#define GROWN_BYTES (14u << 20)
#define RELOAD_FACTOR 1000
#define IDLE_MIN_NS (20 * NS_PER_S)
#define IDLE_MAX_NS (60 * NS_PER_S)
/* A smaller worker's files cost only their descriptors. */
#define IDLE_SMALL_NS (180 * NS_PER_S)

static const struct role {
    const char *name;
    unsigned cpu_limit_s;
    /* Waking a worker costs more than answering it, so questions gather. Samples wait for rules,
     * but nothing waits for names. */
    unsigned delay_ms;
} roles[] = {
    [NEED_RULE] = {WORKER_ROLE_RULES, 5, 40},
    [NEED_NAME] = {WORKER_ROLE_NAMES, 30, 600},
};

/* A file that the worker has. */
struct loaded_file {
    uint64_t id;
    struct file_stamp stamp;
    int64_t used_ns;
    int64_t cost_ns; /* of its dearest batch */
};

/* A binary on its way to the worker. */
struct opening {
    struct fetcher *fetcher;
    struct binary *binary;
    int fd;
    struct file_stamp stamp;
};

struct question {
    bool is_open;
    struct binary *binary; /* NULL when the worker is only told to forget files */
    size_t count;
    uint64_t cpu_ns;
    unsigned debug_queries;
    bool awaits_debug_file;
    bool has_lost_worker; /* while it awaited that */
};

struct fetcher {
    enum need need;
    struct worker_process *worker;
    sd_event_source *timer;
    /* A claimed binary is in one of these four, or in the question. */
    GQueue waiting;
    GQueue unopened;
    GQueue opening; /* struct opening, as is the next */
    GQueue opened;
    struct question question;

    GHashTable *loaded;  /* struct loaded_file by id */
    GArray *forgotten;   /* ids that the worker is yet to be told of */
    GHashTable *killers; /* the file_id of each file that has killed a worker */
    uint32_t killed;
};

static void unload(struct fetcher *fetcher, uint64_t id)
{
    if (g_hash_table_remove(fetcher->loaded, &id))
        g_array_append_val(fetcher->forgotten, id);
}

static void unload_oldest(struct fetcher *fetcher)
{
    g_autoptr(GList) files = g_hash_table_get_values(fetcher->loaded);
    const struct loaded_file *oldest = files->data;
    for (GList *link = files; link; link = link->next)
        if (((const struct loaded_file *)link->data)->used_ns < oldest->used_ns)
            oldest = link->data;
    unload(fetcher, oldest->id);
}

static void stop_worker(struct fetcher *fetcher)
{
    worker_process_stop(fetcher->worker);
    g_hash_table_remove_all(fetcher->loaded);
    g_array_set_size(fetcher->forgotten, 0);
}

static void give_up(struct fetcher *fetcher, struct binary *binary, bool is_for_good)
{
    struct backlog *backlog = &binary->backlogs[fetcher->need];
    backlog->is_hopeless = is_for_good;
    unload(fetcher, binary->id);
    binary_settle(binary, fetcher->need, backlog->sites->len);
    binary_release_claim(binary, fetcher->need);
}

static void take_turn_again(struct fetcher *fetcher, struct binary *binary)
{
    if (!binary_release_claim(binary, fetcher->need))
        g_queue_push_tail(&fetcher->waiting, binary);
}

static void ask(struct fetcher *fetcher, struct binary *binary, int fd)
{
    uint64_t offsets[BATCH_MAX_SITES];
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.forget = (uint64_t *)fetcher->forgotten->data;
    request.n_forget = fetcher->forgotten->len;
    request.offsets = offsets;
    if (binary) {
        const GPtrArray *sites = binary->backlogs[fetcher->need].sites;
        request.file = binary->id;
        request.n_offsets = MIN(sites->len, BATCH_MAX_SITES);
        for (size_t i = 0; i < request.n_offsets; i++)
            offsets[i] = ((const struct site *)sites->pdata[i])->offset;
    }
    fetcher->question = (struct question){
        .is_open = true,
        .binary = binary,
        .count = request.n_offsets,
        .cpu_ns = worker_process_cpu_ns(fetcher->worker),
    };
    worker_process_send(fetcher->worker, &request, fd);
    g_array_set_size(fetcher->forgotten, 0);
}

static void load(struct fetcher *fetcher, struct opening *opening)
{
    struct binary *binary = opening->binary;
    g_autoptr(GError) error = NULL;
    if (g_hash_table_contains(fetcher->killers, &binary->description.file_id)) {
        give_up(fetcher, binary, true);
    } else if (!worker_process_start(fetcher->worker, &error)) {
        log_line(LOG_WARNING, "%s", error->message);
        give_up(fetcher, binary, false);
    } else {
        if (g_hash_table_size(fetcher->loaded) >= LOADED_MAX_FILES)
            unload_oldest(fetcher);
        struct loaded_file *file = g_new(struct loaded_file, 1);
        *file = (struct loaded_file){binary->id, opening->stamp, clock_boot_ns(), 0};
        g_hash_table_replace(fetcher->loaded, &file->id, file);
        ask(fetcher, binary, opening->fd);
    }
    file_close(binary, &opening->fd);
    g_free(opening);
}

static void on_opened(void *context, int fd, const struct file_stamp *stamp)
{
    struct opening *opening = context;
    struct fetcher *fetcher = opening->fetcher;
    g_queue_remove(&fetcher->opening, opening);
    if (fd < 0) {
        struct backlog *backlog = &opening->binary->backlogs[fetcher->need];
        give_up(fetcher, opening->binary, ++backlog->strikes >= REOPENINGS_MAX);
        g_free(opening);
    } else {
        opening->fd = fd;
        opening->stamp = *stamp;
        g_queue_push_tail(&fetcher->opened, opening);
    }
    timer_arm(fetcher->timer, 0);
}

static void start_openings(struct fetcher *fetcher)
{
    while (fetcher->unopened.length > 0 &&
           fetcher->opening.length + fetcher->opened.length < OPENINGS_MAX) {
        struct opening *opening = g_new(struct opening, 1);
        *opening = (struct opening){fetcher, g_queue_pop_head(&fetcher->unopened), -1, {0}};
        g_queue_push_tail(&fetcher->opening, opening);
        file_open(opening->binary, on_opened, opening);
    }
}

static int on_timer(sd_event_source *source G_GNUC_UNUSED, uint64_t now_us G_GNUC_UNUSED,
                    void *context)
{
    struct fetcher *fetcher = context;
    while (!fetcher->question.is_open && fetcher->opened.length > 0)
        load(fetcher, g_queue_pop_head(&fetcher->opened));
    while (!fetcher->question.is_open && fetcher->waiting.length > 0) {
        struct binary *binary = g_queue_pop_head(&fetcher->waiting);
        if (g_hash_table_contains(fetcher->loaded, &binary->id))
            ask(fetcher, binary, -1);
        else
            g_queue_push_tail(&fetcher->unopened, binary);
    }
    start_openings(fetcher);

    if (!fetcher->question.is_open && fetcher->forgotten->len > 0) {
        if (g_hash_table_size(fetcher->loaded) == 0)
            stop_worker(fetcher);
        else
            ask(fetcher, NULL, -1);
    }
    return 0;
}

static void close_question(struct fetcher *fetcher)
{
    fetcher->question = (struct question){0};
    timer_arm(fetcher->timer, 0);
}

static void blame(struct fetcher *fetcher, struct binary *binary, enum worker_end end)
{
    if (end != WORKER_OVERRAN && ++binary->backlogs[fetcher->need].strikes < STRIKES_MAX) {
        take_turn_again(fetcher, binary);
        return;
    }
    const char *role = roles[fetcher->need].name;
    log_line(LOG_WARNING, "reading %s %s: it will have no more %s", binary->description.path,
             end == WORKER_CRASHED ? "crashes the worker" : "takes too long", role);
    if (g_hash_table_size(fetcher->killers) >= KILLERS_MAX)
        g_hash_table_remove_all(fetcher->killers);
    g_hash_table_add(fetcher->killers, g_memdup2(&binary->description.file_id, sizeof(uint64_t)));
    give_up(fetcher, binary, true);
}

/* Status counts every end and sends its reader to the log, even when no file is to blame. */
static void log_end(const struct fetcher *fetcher, enum worker_end end)
{
    static const char *const fates[] = {
        [WORKER_CRASHED] = "died",
        [WORKER_STALLED] = "stalled",
        [WORKER_OVERRAN] = "ran out of time",
    };
    const struct binary *binary = fetcher->question.binary;
    log_line(LOG_NOTICE, "the worker for %s %s while %s%s", roles[fetcher->need].name, fates[end],
             binary ? "reading " : "idle", binary ? binary->description.path : "");
}

static void on_ended(void *context, enum worker_end end)
{
    struct fetcher *fetcher = context;
    stop_worker(fetcher);
    fetcher->killed++;
    log_end(fetcher, end);
    if (fetcher->question.awaits_debug_file) {
        fetcher->question.has_lost_worker = true;
        return;
    }
    if (fetcher->question.binary)
        blame(fetcher, fetcher->question.binary, end);
    close_question(fetcher);
}

static void on_debug_file(void *context, int fd, const struct file_stamp *stamp G_GNUC_UNUSED)
{
    struct fetcher *fetcher = context;
    struct binary *binary = fetcher->question.binary;
    fetcher->question.awaits_debug_file = false;
    if (fetcher->question.has_lost_worker) {
        blame(fetcher, binary, WORKER_CRASHED);
        close_question(fetcher);
    } else {
        Profd__WorkerRequest answer = PROFD__WORKER_REQUEST__INIT;
        worker_process_send(fetcher->worker, &answer, fd);
    }
    file_close(binary, &fd);
}

static bool take_query(struct fetcher *fetcher, const Profd__WorkerDebugQuery *query)
{
    struct question *question = &fetcher->question;
    if (!question->binary || query->kind > DEBUG_FILE_BY_PATH ||
        ++question->debug_queries > DEBUG_QUERIES_MAX)
        return false;
    question->awaits_debug_file = true;
    file_open_debug(question->binary, query->kind, query->name, query->index, on_debug_file,
                    fetcher);
    return true;
}

static bool take_answer(struct fetcher *fetcher, const Profd__WorkerReply *reply)
{
    struct question *question = &fetcher->question;
    struct binary *binary = question->binary;
    struct backlog *backlog = &binary->backlogs[fetcher->need];
    struct loaded_file *file = g_hash_table_lookup(fetcher->loaded, &binary->id);
    file->used_ns = clock_boot_ns();
    int64_t cost_ns = (int64_t)(worker_process_cpu_ns(fetcher->worker) - question->cpu_ns);
    file->cost_ns = MAX(file->cost_ns, cost_ns);

    if (file_has_changed(binary, &file->stamp)) {
        /* The answer may be about other code. Opening the file again tells. */
        unload(fetcher, binary->id);
        if (++backlog->strikes < REOPENINGS_MAX)
            take_turn_again(fetcher, binary);
        else
            give_up(fetcher, binary, true);
    } else if (reply->unreadable) {
        give_up(fetcher, binary, true);
    } else if (worker_reply_apply(reply, binary, fetcher->need, question->count)) {
        backlog->strikes = 0;
        take_turn_again(fetcher, binary);
    } else {
        return false;
    }
    return true;
}

static bool on_reply(void *context, const Profd__WorkerReply *reply)
{
    struct fetcher *fetcher = context;
    if (reply->query)
        return take_query(fetcher, reply->query);
    if (fetcher->question.binary && !take_answer(fetcher, reply))
        return false;
    close_question(fetcher);
    return true;
}

struct fetcher *fetcher_new(sd_event *loop, enum need need)
{
    struct fetcher *fetcher = g_new0(struct fetcher, 1);
    struct worker_settings settings = {roles[need].name, roles[need].cpu_limit_s, on_reply,
                                       on_ended, fetcher};
    fetcher->need = need;
    fetcher->worker = worker_process_new(loop, settings);
    fetcher->timer = timer_new(loop, on_timer, fetcher);
    fetcher->loaded = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    fetcher->forgotten = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    fetcher->killers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return fetcher;
}

static void discard_opening(void *pointer)
{
    struct opening *opening = pointer;
    file_close(opening->binary, &opening->fd);
    g_free(opening);
}

void fetcher_free(struct fetcher *fetcher)
{
    worker_process_free(fetcher->worker);
    sd_event_source_disable_unref(fetcher->timer);
    g_queue_clear(&fetcher->waiting);
    g_queue_clear(&fetcher->unopened);
    g_queue_clear_full(&fetcher->opening, discard_opening);
    g_queue_clear_full(&fetcher->opened, discard_opening);
    g_hash_table_unref(fetcher->loaded);
    g_array_unref(fetcher->forgotten);
    g_hash_table_unref(fetcher->killers);
    g_free(fetcher);
}

void fetcher_add(struct fetcher *fetcher, struct binary *binary)
{
    g_queue_push_tail(&fetcher->waiting, binary);
    timer_arm(fetcher->timer, roles[fetcher->need].delay_ms);
}

void fetcher_hurry(struct fetcher *fetcher)
{
    if (fetcher->waiting.length > 0)
        timer_arm(fetcher->timer, 0);
}

void fetcher_forget(struct fetcher *fetcher, const struct binary *binary)
{
    unload(fetcher, binary->id);
    if (fetcher->forgotten->len > 0)
        timer_arm(fetcher->timer, 0);
}

void fetcher_sweep(struct fetcher *fetcher, int64_t now_ns)
{
    bool is_grown = worker_process_memory_bytes(fetcher->worker) > GROWN_BYTES;
    const struct binary *busy = fetcher->question.binary;
    g_autoptr(GList) files = g_hash_table_get_values(fetcher->loaded);
    for (GList *link = files; link; link = link->next) {
        const struct loaded_file *file = link->data;
        int64_t keep_ns = is_grown ? CLAMP(file->cost_ns * RELOAD_FACTOR, IDLE_MIN_NS, IDLE_MAX_NS)
                                   : IDLE_SMALL_NS;
        if (now_ns - file->used_ns >= keep_ns && !(busy && busy->id == file->id))
            unload(fetcher, file->id);
    }
    if (fetcher->forgotten->len > 0)
        timer_arm(fetcher->timer, 0);
}

void fetcher_add_usage(const struct fetcher *fetcher, struct symbolizer_usage *usage)
{
    usage->workers_cpu_ns += worker_process_cpu_ns(fetcher->worker);
    usage->workers_memory_bytes += worker_process_memory_bytes(fetcher->worker);
    usage->workers_killed += fetcher->killed;
}
