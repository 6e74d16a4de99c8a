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
#include "worker/protocol/channel.h"

#define BATCH_MAX_SITES 256
#define OPENINGS_MAX 32
/* The worker waits this long for the file whose turn it is, so that a borrowed one never waits. */
#define OPENING_WAIT_MS 20
#define DEBUG_QUERIES_MAX 64 /* for one batch */
#define KILLERS_MAX 4096
/* A crash or a stall may be the doing of another file. */
#define STRIKES_MAX 2
#define REOPENINGS_MAX 4
/* Enough new workers to grow from the least memory to the most. */
#define SHORTAGES_MAX 12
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

/* A binary on its way to the worker. */
struct opening {
    struct fetcher *fetcher;
    struct binary *binary;
    struct opened_file opened;
    unsigned closings; /* the binary's, when this began */
};

struct question {
    bool is_open;
    struct binary *binary;     /* NULL when the worker is only told to forget files */
    struct opened_file opened; /* has a descriptor only if it is borrowed */
    bool is_load;
    size_t count;
    uint64_t cpu_ns;
    unsigned debug_queries;
    bool awaits_debug_file;
    bool has_lost_worker;   /* while it awaited that */
    bool has_killed_worker; /* rather than lost it to the budget */
};

struct fetcher {
    enum need need;
    const struct role *role;
    struct worker_process *worker;
    struct worker_memory memory;
    int64_t asked_ns;
    int64_t hurried_until_ns;
    sd_event_source *timer;

    /* A claimed binary is in one of these five, or in the question. */
    struct turn_queue waiting;
    struct binary *next; /* it goes first, into a new worker */
    GQueue put_off;
    GQueue opening; /* struct opening, as is the next */
    GQueue opened;
    int64_t opening_awaited_until_ns; /* for the newest */
    struct question question;

    struct loaded_files loaded;
    GHashTable *killers; /* the file_id of each file that has killed a worker */
    uint32_t killed;
};

static void stop_worker(struct fetcher *fetcher)
{
    worker_process_stop(fetcher->worker);
    loaded_files_reset(&fetcher->loaded);
    worker_memory_release(&fetcher->memory);
}

static bool start_worker(struct fetcher *fetcher)
{
    g_autoptr(GError) error = NULL;
    if (worker_process_is_running(fetcher->worker) ||
        worker_process_start(fetcher->worker, worker_memory_acquire(&fetcher->memory), &error))
        return true;
    log_line(LOG_WARNING, "%s", error->message);
    stop_worker(fetcher);
    return false;
}

static void give_up(struct fetcher *fetcher, struct binary *binary, bool is_for_good)
{
    struct backlog *backlog = &binary->backlogs[fetcher->need];
    backlog->is_hopeless = is_for_good;
    binary->has_unanswered |=
        !is_for_good && !(fetcher->need == NEED_LINES && binary->are_lines_too_large);
    loaded_files_forget(&fetcher->loaded, binary->id);
    binary_settle(binary, fetcher->need, backlog->sites->len);
    binary_release_claim(binary, fetcher->need);
}

static void take_turn_again(struct fetcher *fetcher, struct binary *binary)
{
    if (!binary_release_claim(binary, fetcher->need))
        turn_queue_push(&fetcher->waiting, binary);
}

static bool is_hurried(const struct fetcher *fetcher)
{
    return clock_boot_ns() < fetcher->hurried_until_ns;
}

static void set_priority(struct fetcher *fetcher)
{
    worker_process_set_priority(fetcher->worker,
                                fetcher->need == NEED_LINES && !is_hurried(fetcher));
}

/* Takes the descriptor in `opened`, if it has one: the worker is then to load the file. */
static void ask(struct fetcher *fetcher, struct binary *binary, struct opened_file opened)
{
    uint64_t offsets[BATCH_MAX_SITES];
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.forget = (uint64_t *)fetcher->loaded.forgotten->data;
    request.n_forget = fetcher->loaded.forgotten->len;
    request.offsets = offsets;
    request.is_borrowed = opened.outcome == OPEN_BORROWED;
    if (binary) {
        const GPtrArray *sites = binary->backlogs[fetcher->need].sites;
        request.file = binary->id;
        request.n_offsets = MIN(sites->len, BATCH_MAX_SITES);
        for (size_t i = 0; i < request.n_offsets; i++)
            offsets[i] = ((const struct site *)sites->pdata[i])->offset;
        fetcher->asked_ns = clock_boot_ns();
    }
    fetcher->question = (struct question){
        .is_open = true,
        .binary = binary,
        .opened = opened,
        .is_load = opened.fd >= 0,
        .count = request.n_offsets,
        .cpu_ns = worker_process_cpu_ns(fetcher->worker),
    };
    set_priority(fetcher);
    worker_process_send(fetcher->worker, &request, opened.fd);
    g_array_set_size(fetcher->loaded.forgotten, 0);
    if (binary && !request.is_borrowed)
        binary_file_close(binary, &fetcher->question.opened.fd);
}

static void load(struct fetcher *fetcher, struct opening *opening)
{
    struct binary *binary = opening->binary;
    bool is_killer = g_hash_table_contains(fetcher->killers, &binary->description.file_id);
    if (is_killer || !start_worker(fetcher)) {
        binary_file_close(binary, &opening->opened.fd);
        give_up(fetcher, binary, is_killer);
    } else {
        if (opening->opened.outcome != OPEN_BORROWED)
            loaded_files_add(&fetcher->loaded, binary->id, opening->opened);
        fetcher->memory.loads++;
        ask(fetcher, binary, opening->opened);
        /* The binary has let go of what was opened, so the worker must too. */
        if (opening->closings != binary->closings)
            loaded_files_forget(&fetcher->loaded, binary->id);
    }
    g_free(opening);
}

static void on_opened(void *context, struct opened_file opened)
{
    g_autofree struct opening *opening = context;
    struct fetcher *fetcher = opening->fetcher;
    struct binary *binary = opening->binary;
    if (g_queue_peek_tail(&fetcher->opening) == opening)
        fetcher->opening_awaited_until_ns = 0;
    g_queue_remove(&fetcher->opening, opening);
    opening->opened = opened;
    if (fetcher->need == NEED_LINES)
        binary->are_lines_too_large = opened.outcome == OPEN_TOO_LARGE;

    if (opened.fd < 0) {
        /* A file that is out of reach now may be found through its next process. */
        give_up(fetcher, binary,
                opened.outcome == OPEN_STUCK &&
                    ++binary->backlogs[fetcher->need].strikes >= REOPENINGS_MAX);
    } else if (!fetcher->question.is_open) {
        load(fetcher, g_steal_pointer(&opening));
    } else if (opened.outcome == OPEN_BORROWED) {
        binary_file_close(binary, &opened.fd);
        turn_queue_push(&fetcher->waiting, binary);
    } else {
        g_queue_push_tail(&fetcher->opened, g_steal_pointer(&opening));
    }
    timer_arm(fetcher->timer, 0);
}

static void take_turn(struct fetcher *fetcher, struct binary *binary)
{
    const struct loaded_file *file = loaded_files_find(&fetcher->loaded, binary->id);
    int64_t now_ns = clock_boot_ns();
    if (file) {
        ask(fetcher, binary, file->opened);
    } else if (fetcher->opening.length >= OPENINGS_MAX ||
               (now_ns < binary->backlogs[fetcher->need].next_load_ns && !is_hurried(fetcher))) {
        g_queue_push_tail(&fetcher->put_off, binary);
    } else {
        struct opening *opening = g_new(struct opening, 1);
        *opening = (struct opening){fetcher, binary, {.fd = -1}, binary->closings};
        g_queue_push_tail(&fetcher->opening, opening);
        fetcher->opening_awaited_until_ns = now_ns + OPENING_WAIT_MS * NS_PER_MS;
        binary_file_open(binary, fetcher->need, on_opened, opening);
    }
}

static int on_timer(sd_event_source *source, uint64_t now_us G_GNUC_UNUSED, void *context)
{
    struct fetcher *fetcher = context;
    while (!fetcher->question.is_open) {
        if (fetcher->opened.length > 0) {
            load(fetcher, g_queue_pop_head(&fetcher->opened));
        } else if (clock_boot_ns() < fetcher->opening_awaited_until_ns) {
            timer_arm(source, OPENING_WAIT_MS);
            break;
        } else if (fetcher->next) {
            take_turn(fetcher, g_steal_pointer(&fetcher->next));
        } else if (!turn_queue_is_empty(&fetcher->waiting)) {
            take_turn(fetcher, turn_queue_pop(&fetcher->waiting, fetcher->need));
        } else if (fetcher->loaded.forgotten->len > 0) {
            ask(fetcher, NULL, (struct opened_file){.fd = -1});
        } else {
            break;
        }
    }
    return 0;
}

/* Returns the binary that it was about, which the caller must queue again or give up. */
static struct binary *close_question(struct fetcher *fetcher)
{
    struct binary *binary = fetcher->question.binary;
    if (binary)
        binary_file_close(binary, &fetcher->question.opened.fd);
    fetcher->question = (struct question){0};
    timer_arm(fetcher->timer, 0);
    return binary;
}

/* As close_question(), after the worker has ended. NULL if on_debug_file() will see to it. */
static struct binary *abandon_question(struct fetcher *fetcher)
{
    stop_worker(fetcher);
    fetcher->question.has_lost_worker = true;
    return fetcher->question.awaits_debug_file ? NULL : close_question(fetcher);
}

static void give_up_for_good(struct fetcher *fetcher, struct binary *binary, const char *fault)
{
    log_line(LOG_WARNING, "reading %s %s: it will have no more %s", binary->description.path, fault,
             fetcher->role->name);
    if (g_hash_table_size(fetcher->killers) >= KILLERS_MAX)
        g_hash_table_remove_all(fetcher->killers);
    g_hash_table_add(fetcher->killers, g_memdup2(&binary->description.file_id, sizeof(uint64_t)));
    give_up(fetcher, binary, true);
}

static void blame(struct fetcher *fetcher, struct binary *binary, enum worker_end end)
{
    if (end != WORKER_OVERRAN && ++binary->backlogs[fetcher->need].strikes < STRIKES_MAX)
        take_turn_again(fetcher, binary);
    else
        give_up_for_good(fetcher, binary,
                         end == WORKER_CRASHED ? "crashes the worker" : "takes too long");
}

static void take_shortage(struct fetcher *fetcher, struct binary *binary, enum shortage shortage)
{
    struct backlog *backlog = &binary->backlogs[fetcher->need];
    if (shortage == SHORTAGE_PERMANENT) {
        binary->are_lines_too_large |= fetcher->need == NEED_LINES;
        give_up_for_good(fetcher, binary, "takes too much memory");
    } else if (shortage == SHORTAGE_CURABLE && ++backlog->shortages < SHORTAGES_MAX) {
        if (fetcher->next)
            turn_queue_push(&fetcher->waiting, fetcher->next);
        backlog->next_load_ns = 0;
        fetcher->next = binary;
    } else {
        backlog->shortages = 0;
        if (fetcher->need != NEED_RULE)
            backlog->next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
        give_up(fetcher, binary, false);
    }
}

/* Status counts every such end and sends its reader to the log, even when no file is to blame. */
static void count_end(struct fetcher *fetcher, enum worker_end end)
{
    static const char *const fates[] = {
        [WORKER_CRASHED] = "died",
        [WORKER_STALLED] = "stalled",
        [WORKER_OVERRAN] = "ran out of time",
    };
    const struct binary *binary = fetcher->question.binary;
    fetcher->killed++;
    log_line(LOG_NOTICE, "the worker for %s %s while %s%s", fetcher->role->name, fates[end],
             binary ? "reading " : "idle", binary ? binary->description.path : "");
}

static void on_ended(void *context, enum worker_end end)
{
    struct fetcher *fetcher = context;
    /* Running out of memory is how a worker evicts its files. */
    bool is_short = end == WORKER_LACKS_MEMORY;
    enum shortage shortage =
        is_short ? worker_memory_note_shortage(&fetcher->memory) : SHORTAGE_CURABLE;
    if (!is_short)
        count_end(fetcher, end);
    fetcher->question.has_killed_worker = true;
    struct binary *binary = abandon_question(fetcher);
    if (binary && is_short)
        take_shortage(fetcher, binary, shortage);
    else if (binary)
        blame(fetcher, binary, end);
}

static void reclaim(void *context, size_t room_bytes G_GNUC_UNUSED)
{
    struct fetcher *fetcher = context;
    if (!worker_memory_is_reclaimable(&fetcher->memory))
        return;
    struct binary *binary = abandon_question(fetcher);
    if (binary)
        take_turn_again(fetcher, binary);
}

static void on_debug_file(void *context, struct opened_file opened)
{
    struct fetcher *fetcher = context;
    scoped(binary) binary = binary_ref(fetcher->question.binary);
    fetcher->question.awaits_debug_file = false;
    if (fetcher->question.has_killed_worker) {
        blame(fetcher, close_question(fetcher), WORKER_CRASHED);
    } else if (fetcher->question.has_lost_worker) {
        take_turn_again(fetcher, close_question(fetcher));
    } else if (opened.outcome == OPEN_TOO_LARGE && fetcher->need == NEED_LINES) {
        binary->are_lines_too_large = true;
        /* This ends the worker, with every file that it has loaded. */
        binary->backlogs[NEED_LINES].next_load_ns = clock_boot_ns() + LOAD_PAUSE_MAX_NS;
        give_up(fetcher, abandon_question(fetcher), false);
    } else {
        Profd__WorkerRequest answer = PROFD__WORKER_REQUEST__INIT;
        answer.is_borrowed = opened.outcome == OPEN_BORROWED;
        if (answer.is_borrowed)
            loaded_files_forget(&fetcher->loaded, binary->id);
        worker_process_send(fetcher->worker, &answer, opened.fd);
    }
    binary_file_close(binary, &opened.fd);
}

static bool take_query(struct fetcher *fetcher, const Profd__WorkerDebugQuery *query)
{
    struct question *question = &fetcher->question;
    if (!question->binary || query->kind > DEBUG_FILE_BY_PATH ||
        ++question->debug_queries > DEBUG_QUERIES_MAX)
        return false;
    question->awaits_debug_file = true;
    binary_file_open_debug(question->binary, fetcher->need, query, on_debug_file, fetcher);
    return true;
}

static void note_cost(struct fetcher *fetcher)
{
    const struct question *question = &fetcher->question;
    int64_t now_ns = clock_boot_ns();
    int64_t cost_ns = (int64_t)(worker_process_cpu_ns(fetcher->worker) - question->cpu_ns);
    struct loaded_file *file = loaded_files_find(&fetcher->loaded, question->binary->id);
    if (file) {
        file->used_ns = now_ns;
        file->cost_ns = MAX(file->cost_ns, cost_ns);
    }
    if (question->is_load && fetcher->need != NEED_RULE)
        question->binary->backlogs[fetcher->need].next_load_ns =
            now_ns + MIN(cost_ns * LOAD_PAUSE_FACTOR, LOAD_PAUSE_MAX_NS);
}

static bool take_answer(struct fetcher *fetcher, const Profd__WorkerReply *reply)
{
    const struct question *question = &fetcher->question;
    scoped(binary) binary = binary_ref(question->binary);
    struct backlog *backlog = &binary->backlogs[fetcher->need];
    note_cost(fetcher);
    if (binary_file_has_changed(binary, &question->opened)) {
        /* The answer may be about other code. Opening the file again tells. */
        loaded_files_forget(&fetcher->loaded, binary->id);
        if (++backlog->strikes < REOPENINGS_MAX)
            take_turn_again(fetcher, close_question(fetcher));
        else
            give_up(fetcher, close_question(fetcher), true);
    } else if (reply->unreadable) {
        give_up(fetcher, close_question(fetcher), true);
    } else if (worker_reply_apply(reply, binary, fetcher->need, question->count)) {
        backlog->strikes = backlog->shortages = 0;
        take_turn_again(fetcher, close_question(fetcher));
        binary_file_note_reply(binary, reply);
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
    if (fetcher->question.binary)
        return take_answer(fetcher, reply);
    close_question(fetcher);
    return true;
}

struct fetcher *fetcher_new(sd_event *loop, enum need need, struct memory_budget *budget)
{
    struct fetcher *fetcher = g_new0(struct fetcher, 1);
    const struct role *role = &roles[need];
    struct worker_settings settings = {role->name, role->cpu_limit_s, on_reply, on_ended, fetcher};
    fetcher->need = need;
    fetcher->role = role;
    fetcher->memory = (struct worker_memory){.budget = budget, .sizes = &role->sizes};
    fetcher->worker = worker_process_new(loop, settings);
    fetcher->timer = timer_new(loop, on_timer, fetcher);
    fetcher->killers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    loaded_files_init(&fetcher->loaded);
    memory_budget_join(budget, role->sizes.consumer, reclaim, fetcher);
    return fetcher;
}

static void discard_opening(void *pointer)
{
    struct opening *opening = pointer;
    binary_file_close(opening->binary, &opening->opened.fd);
    g_free(opening);
}

void fetcher_free(struct fetcher *fetcher)
{
    memory_budget_join(fetcher->memory.budget, fetcher->role->sizes.consumer, NULL, NULL);
    close_question(fetcher);
    worker_process_free(fetcher->worker);
    sd_event_source_disable_unref(fetcher->timer);
    turn_queue_clear(&fetcher->waiting);
    g_queue_clear(&fetcher->put_off);
    g_queue_clear_full(&fetcher->opening, discard_opening);
    g_queue_clear_full(&fetcher->opened, discard_opening);
    loaded_files_clear(&fetcher->loaded);
    g_hash_table_unref(fetcher->killers);
    g_free(fetcher);
}

void fetcher_add(struct fetcher *fetcher, struct binary *binary)
{
    turn_queue_push(&fetcher->waiting, binary);
    timer_arm(fetcher->timer,
              MIN(fetcher->role->delay_ms, binary_file_delay_limit_ms(binary, fetcher->need)));
}

static void take_up_put_off(struct fetcher *fetcher)
{
    while (fetcher->put_off.length > 0) {
        turn_queue_push(&fetcher->waiting, g_queue_pop_head(&fetcher->put_off));
        timer_arm(fetcher->timer, 0);
    }
}

void fetcher_hurry(struct fetcher *fetcher)
{
    fetcher->hurried_until_ns = clock_boot_ns() + HURRY_NS;
    set_priority(fetcher);
    take_up_put_off(fetcher);
    if (!turn_queue_is_empty(&fetcher->waiting))
        timer_arm(fetcher->timer, 0);
}

void fetcher_forget(struct fetcher *fetcher, const struct binary *binary)
{
    loaded_files_forget(&fetcher->loaded, binary->id);
    if (fetcher->loaded.forgotten->len > 0)
        timer_arm(fetcher->timer, 0);
}

void fetcher_sweep(struct fetcher *fetcher, int64_t now_ns)
{
    set_priority(fetcher);
    take_up_put_off(fetcher);
    if (fetcher->question.is_open)
        return;
    struct process_memory memory = worker_process_memory(fetcher->worker);
    loaded_files_sweep(&fetcher->loaded, now_ns, memory.resident_bytes);
    if (worker_memory_shrink(&fetcher->memory, now_ns, memory.own_bytes) ||
        (g_hash_table_size(fetcher->loaded.by_id) == 0 && now_ns - fetcher->asked_ns > UNNEEDED_NS))
        stop_worker(fetcher);
    if (fetcher->loaded.forgotten->len > 0)
        timer_arm(fetcher->timer, 0);
}

void fetcher_add_usage(const struct fetcher *fetcher, struct symbolizer_usage *usage)
{
    usage->workers_cpu_ns += worker_process_cpu_ns(fetcher->worker);
    usage->workers_memory_bytes += worker_process_memory(fetcher->worker).resident_bytes;
    usage->workers_killed += fetcher->killed;
}
