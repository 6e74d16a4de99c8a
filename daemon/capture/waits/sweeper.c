#include "daemon/capture/waits/sweeper.h"

#include "common/search.h"
#include "daemon/capture/waits/stack-budget.h"
#include "daemon/capture/waits/sweep-program.h"
#include "daemon/capture/waits/wait-ring.h"

#define THREADS_MAX 131072
/* Looking at the threads may take this share of one CPU. */
#define SWEEP_CPU_PERCENT 2
/* How often one sweep may fill its ring with stacks. */
#define RING_FILLS_MAX 4
/* Waits that are old and ordinary are watched only while there are fewer watches than this. */
#define ORDINARY_WATCHES_MAX 256
#define SPARE_SUMS_RATE 32.0
#define SPARE_SUMS_BURST 1024.0
#define SPARE_RECORDS_RATE 128.0
#define SPARE_RECORDS_BURST 16384.0
/* Readers make history grow by at most one cut of one thread in this time. So do each user's
 * suspensions. */
#define CUT_PAUSE_NS NS_PER_MS
#define NO_WATCH (-1)

struct sweeper {
    struct sweep_program *program;
    struct wait_ring *ring;
    struct stack_budget *budget;
    struct ledger_context context;
    GPtrArray *ledgers; /* struct thread_ledger, by thread id */
    int64_t swept_ns;   /* when the last sweep began; 0 after a reset */
    int64_t due_ns;
    uint32_t own_pid;

    /* During a sweep. */
    GPtrArray *earlier; /* the ledgers as they were; those before `next_earlier` have been moved */
    guint next_earlier;
    uint64_t missed_threads;
    bool is_random;     /* its time has nothing to do with what the threads do */
    GArray *candidates; /* struct stack_candidate */
};

static struct thread_ledger *find_ledger(const struct sweeper *sweeper, uint32_t tid)
{
    struct thread_ledger **all = (void *)sweeper->ledgers->pdata;
    size_t index = LOWER_BOUND(i, sweeper->ledgers->len, all[i]->last.tid < tid);
    return index < sweeper->ledgers->len && all[index]->last.tid == tid ? all[index] : NULL;
}

static const struct thread_watch *watch_of(const struct sweeper *sweeper,
                                           const struct thread_ledger *ledger)
{
    return ledger->watch == NO_WATCH ? NULL
                                     : &sweep_program_watches(sweeper->program)[ledger->watch];
}

/* A thread that execs takes its process's id and start time, so only the address tells it apart. */
static bool is_same_thread(const struct thread_state *a, const struct thread_state *b)
{
    return a->tid == b->tid && a->start_ns == b->start_ns && a->task_address == b->task_address;
}

/* Ends the earlier ledgers up to the thread of `state`, or with NULL all of them. Returns that
 * thread's ledger, if it has one. */
static struct thread_ledger *take_earlier(struct sweeper *sweeper, const struct thread_state *state)
{
    while (sweeper->next_earlier < sweeper->earlier->len) {
        struct thread_ledger *ledger = sweeper->earlier->pdata[sweeper->next_earlier];
        if (state && ledger->last.tid > state->tid)
            break;
        sweeper->next_earlier++;
        if (state && is_same_thread(&ledger->last, state))
            return ledger;
        thread_ledger_end(ledger, &sweeper->context, watch_of(sweeper, ledger), clock_boot_ns());
        g_free(ledger);
    }
    return NULL;
}

static void on_state(void *context, const struct thread_state *state)
{
    struct sweeper *sweeper = context;
    /* The daemon's own waits would keep an idle machine's history busy. */
    if (state->pid == sweeper->own_pid)
        return;
    struct thread_ledger *ledger = take_earlier(sweeper, state);
    if (ledger) {
        ledger->stands_for_ns = 0;
        thread_ledger_observe(ledger, &sweeper->context, state, watch_of(sweeper, ledger));
    } else if (sweeper->ledgers->len + sweeper->earlier->len - sweeper->next_earlier <
               THREADS_MAX) {
        ledger = g_new(struct thread_ledger, 1);
        thread_ledger_begin(ledger, &sweeper->context, state, sweeper->swept_ns);
        if (sweeper->is_random && (int64_t)state->start_ns >= sweeper->swept_ns)
            ledger->stands_for_ns = (int64_t)state->seen_ns - sweeper->swept_ns;
    } else {
        sweeper->missed_threads++;
        return;
    }
    ledger->watch = NO_WATCH;
    g_ptr_array_add(sweeper->ledgers, ledger);
    struct stack_candidate candidate = {.tid = state->tid, .uid = state->uid};
    candidate.need = thread_ledger_need(ledger, &candidate.urgency);
    if (candidate.need != NEEDS_NO_STACK)
        g_array_append_val(sweeper->candidates, candidate);
}

static void read_states(struct sweeper *sweeper)
{
    int64_t now_ns = clock_boot_ns();
    int64_t cpu_before_ns = clock_thread_cpu_ns();
    sweeper->swept_ns = sweeper->swept_ns ?: now_ns;
    struct ledger_context *context = &sweeper->context;
    double seconds = (double)(now_ns - sweeper->swept_ns) / NS_PER_S;
    context->spare_sums = MIN(context->spare_sums + SPARE_SUMS_RATE * seconds, SPARE_SUMS_BURST);
    context->spare_records =
        MIN(context->spare_records + SPARE_RECORDS_RATE * seconds, SPARE_RECORDS_BURST);

    g_autoptr(GPtrArray) earlier = sweeper->earlier = sweeper->ledgers;
    sweeper->ledgers = g_ptr_array_sized_new(earlier->len);
    sweeper->next_earlier = 0;
    sweeper->missed_threads = 0;
    g_array_set_size(sweeper->candidates, 0);
    bool is_whole = sweep_program_read_states(sweeper->program, on_state, sweeper);
    /* The threads that a failed sweep did not reach have not ended. Their counters lose nothing. */
    for (; !is_whole && sweeper->next_earlier < earlier->len; sweeper->next_earlier++) {
        struct thread_ledger *ledger = earlier->pdata[sweeper->next_earlier];
        ledger->watch = NO_WATCH;
        g_ptr_array_add(sweeper->ledgers, ledger);
    }
    take_earlier(sweeper, NULL);
    wait_sink_lose(context->sink, PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT,
                   sweeper->missed_threads + !is_whole);

    int64_t pause_ns = (clock_thread_cpu_ns() - cpu_before_ns) * 100 / SWEEP_CPU_PERCENT;
    context->interval_ns = MAX(pause_ns, SWEEP_INTERVAL_MAX_NS);
    sweeper->due_ns = now_ns + pause_ns;
    sweeper->swept_ns = now_ns;
}

static void on_picked_state(void *context, const struct thread_state *state)
{
    struct sweeper *sweeper = context;
    struct thread_ledger *ledger = find_ledger(sweeper, state->tid);
    if (ledger && is_same_thread(&ledger->last, state))
        thread_ledger_observe(ledger, &sweeper->context, state, NULL);
}

static void on_stack(void *context, const struct capture_record *, struct kernel_event *stack)
{
    struct sweeper *sweeper = context;
    struct thread_ledger *ledger = find_ledger(sweeper, stack->tid);
    if (!ledger || (int64_t)ledger->last.seen_ns != stack->time_ns)
        return;
    const struct user_state *user = stack->sample.user;
    size_t bytes = user ? user->runtime.size : 0;
    for (size_t i = 0; user && i < user->run_count; i++)
        bytes += user->runs[i].size;
    stack_budget_charge(sweeper->budget, ledger->last.uid, thread_ledger_need(ledger, &(double){0}),
                        bytes);
    stack->stack_id = wait_sink_new_id(sweeper->context.sink);
    wait_sink_send(sweeper->context.sink, stack);
    thread_ledger_set_stack(ledger, &sweeper->context, stack->stack_id,
                            !user || user->runtime.kind);
}

static void on_runtime_data(void *sweeper, const struct kernel_event *event)
{
    wait_sink_send(((struct sweeper *)sweeper)->context.sink, event);
}

static void read_stacks(struct sweeper *sweeper, void (*drain)(void *context), void *context)
{
    GArray *chosen = sweeper->candidates;
    stack_budget_choose(sweeper->budget, chosen, sweeper->swept_ns);
    for (guint i = 0; i < chosen->len; i++)
        sweep_program_pick(sweeper->program, g_array_index(chosen, struct stack_candidate, i).tid);
    bool has_more = chosen->len;
    for (int fills = 0; has_more && fills < RING_FILLS_MAX; fills++) {
        has_more = sweep_program_read_stacks(sweeper->program, on_picked_state, sweeper);
        wait_ring_refresh(sweeper->ring);
        drain(context);
    }
    for (guint i = 0; i < chosen->len; i++)
        sweep_program_unpick(sweeper->program,
                             g_array_index(chosen, struct stack_candidate, i).tid);
}

static void set_watches(struct sweeper *sweeper)
{
    struct thread_watch *watches = sweep_program_watches(sweeper->program);
    int32_t count = 0;
    for (int priority = 2; priority > 0; priority--) {
        int32_t limit = priority == 2 ? SWEEP_WATCHES_MAX : ORDINARY_WATCHES_MAX;
        for (guint i = 0; i < sweeper->ledgers->len && count < limit; i++) {
            struct thread_ledger *ledger = sweeper->ledgers->pdata[i];
            if (thread_ledger_watch_priority(ledger) != priority)
                continue;
            watches[count] = (struct thread_watch){.task_address = ledger->last.task_address,
                                                   .start_ns = ledger->last.start_ns,
                                                   .arrival = ledger->last.arrival};
            ledger->watch = count++;
        }
    }
    sweep_program_set_watch_count(sweeper->program, count);
}

void sweeper_sweep(struct sweeper *sweeper, bool is_forced, void (*drain)(void *context),
                   void *context)
{
    sweeper->is_random = !is_forced;
    read_states(sweeper);
    read_stacks(sweeper, drain, context);
    set_watches(sweeper);
}

struct sweeper *sweeper_new(int jit_probes_fd, struct wait_sink *sink, GError **error)
{
    g_autofree struct sweeper *sweeper = g_new0(struct sweeper, 1);
    sweeper->program = sweep_program_load(jit_probes_fd, error);
    if (!sweeper->program)
        return NULL;
    sweeper->ring =
        wait_ring_new(sweep_program_ring_fd(sweeper->program),
                      (struct wait_ring_reader){on_stack, NULL, on_runtime_data, sweeper}, error);
    if (!sweeper->ring) {
        sweep_program_free(sweeper->program);
        return NULL;
    }
    sweeper->own_pid = getpid();
    sweeper->budget = stack_budget_new(clock_boot_ns());
    sweeper->context =
        (struct ledger_context){sink, SWEEP_INTERVAL_MAX_NS, SPARE_SUMS_BURST, SPARE_RECORDS_BURST};
    sweeper->ledgers = g_ptr_array_new();
    sweeper->candidates = g_array_new(FALSE, FALSE, sizeof(struct stack_candidate));
    return g_steal_pointer(&sweeper);
}

void sweeper_begin(struct sweeper *sweeper)
{
    sweeper->is_random = false;
    read_states(sweeper);
    set_watches(sweeper);
}

void sweeper_free(struct sweeper *sweeper)
{
    g_ptr_array_set_free_func(sweeper->ledgers, g_free);
    g_ptr_array_unref(sweeper->ledgers);
    g_array_unref(sweeper->candidates);
    stack_budget_free(sweeper->budget);
    wait_ring_free(sweeper->ring);
    sweep_program_free(sweeper->program);
    g_free(sweeper);
}

const char *sweeper_flaw(const struct sweeper *sweeper)
{
    return sweep_program_reads_memory(sweeper->program)
               ? NULL
               : "without user stacks, since profd cannot follow this kernel's page tables";
}

bool sweeper_is_due(const struct sweeper *sweeper)
{
    return clock_boot_ns() >= sweeper->due_ns;
}

void sweeper_read(struct sweeper *sweeper, int64_t until_ns)
{
    wait_ring_read(sweeper->ring, until_ns);
}

static bool is_listed(GHashTable *pids, const struct thread_ledger *ledger)
{
    return pids && g_hash_table_contains(pids, GUINT_TO_POINTER(ledger->last.pid));
}

/* Returns the number of threads that each uid has in these processes. */
static GHashTable *count_by_user(const struct sweeper *sweeper, GHashTable *pids)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; pids && i < sweeper->ledgers->len; i++) {
        const struct thread_ledger *ledger = sweeper->ledgers->pdata[i];
        void *uid = GUINT_TO_POINTER(ledger->last.uid);
        if (is_listed(pids, ledger))
            g_hash_table_insert(
                counts, uid,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, uid)) + 1));
    }
    return counts;
}

void sweeper_cut(struct sweeper *sweeper, enum sweep_cut cut, GHashTable *suspending_pids)
{
    g_autoptr(GHashTable) suspending = count_by_user(sweeper, suspending_pids);
    for (guint i = 0; i < sweeper->ledgers->len; i++) {
        struct thread_ledger *ledger = sweeper->ledgers->pdata[i];
        int64_t pause_ns = cut == CUT_ALL          ? 0
                           : cut == CUT_FOR_READER ? sweeper->ledgers->len * CUT_PAUSE_NS
                                                   : INT64_MAX;
        if (is_listed(suspending_pids, ledger)) {
            void *count = g_hash_table_lookup(suspending, GUINT_TO_POINTER(ledger->last.uid));
            pause_ns = MIN(pause_ns, GPOINTER_TO_UINT(count) * CUT_PAUSE_NS);
        }
        thread_ledger_cut(ledger, &sweeper->context, pause_ns, cut != CUT_STALLS);
    }
}

void sweeper_reset(struct sweeper *sweeper)
{
    sweep_program_set_watch_count(sweeper->program, 0);
    for (guint i = 0; i < sweeper->ledgers->len; i++) {
        thread_ledger_end(sweeper->ledgers->pdata[i], &sweeper->context, NULL, 0);
        g_free(sweeper->ledgers->pdata[i]);
    }
    g_ptr_array_set_size(sweeper->ledgers, 0);
    sweeper->swept_ns = 0;
}

void sweeper_note_steal(struct sweeper *sweeper, uint32_t tid, int64_t stolen_ns)
{
    struct thread_ledger *ledger =
        sweep_program_excludes_steal(sweeper->program) ? find_ledger(sweeper, tid) : NULL;
    if (ledger)
        ledger->stolen_ns += stolen_ns;
}

void sweeper_note_probe(struct sweeper *sweeper, uint32_t pid)
{
    for (guint i = 0; i < sweeper->ledgers->len; i++) {
        struct thread_ledger *ledger = sweeper->ledgers->pdata[i];
        if (ledger->last.pid == pid)
            thread_ledger_note_probe(ledger, &sweeper->context);
    }
}
