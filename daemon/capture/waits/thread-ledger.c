#include "daemon/capture/waits/thread-ledger.h"

/* A running thread's CPU time lags by up to a tick, so one interval's error cancels the next one's.
 */
#define COUNTER_LAG_MAX_NS (10 * NS_PER_MS)
/* A smaller sum is not reported, nor is a smaller one that has no stack when its thread ends. */
#define SUM_MIN_NS NS_PER_MS
#define LAST_SUM_MIN_NS (100 * NS_PER_MS)
/* Time in the run queue below this share is the usual delay of waking up, and counts as part of the
 * waits that it follows. */
#define RUN_QUEUE_MIN_SHARE 0.02
/* A sum is reported early after a pause this long, or when the share of time spent waiting moves by
 * this much. */
#define CHANGE_PAUSE_NS (500 * NS_PER_MS)
#define CHANGE_SHARE 0.25

/* The vote on the usual place. One long stall must not overturn it. */
#define LEAD_MAX_NS (60 * NS_PER_S)
#define VOTE_MAX_NS (5 * NS_PER_S)
/* Another place is unusual only if the usual one has this lead, and this share of the waits. */
#define FIRM_LEAD_NS (2 * NS_PER_S)
#define FIRM_SHARE 0.7
/* A thread that has only just started may be settling at its real place. So a wait there stops
 * being unusual once it has lasted longer than this and than the lead. */
#define SETTLING_NS (10 * NS_PER_S)
#define HABIT_MEMORY 8 /* waits */
#define USUAL_LENGTH_MIN_NS (50 * NS_PER_MS)

/* A thread's turn for a stack comes after this much waiting. In a process with many threads it
 * takes longer, so that the process gets as many stacks as this many threads. */
#define TURN_NS (500 * NS_PER_MS)
#define TURN_THREADS 4
/* How much more urgent waiting is anywhere but at the usual place. */
#define ELSEWHERE_FACTOR 8
/* Until it is this old, any wait with a stack may yet be a stall. */
#define YOUNG_NS (15 * NS_PER_S)

static bool is_waiting(const struct thread_state *state)
{
    /* A kernel thread sleeps whenever it has no work. */
    return state->activity == THREAD_RUNNABLE ||
           (state->activity == THREAD_BLOCKED &&
            (!state->is_kernel_thread || state->cause.is_held));
}

static int64_t age_ns(const struct thread_ledger *ledger)
{
    return (int64_t)ledger->last.seen_ns - ledger->wait.since_ns;
}

/* Whether the wait would stand out however long it is. */
static bool is_suspect(const struct found_wait *wait)
{
    enum wait_reason reason = wait_reason_of(wait->flags);
    return wait->flags & (SAMPLE_UNUSUAL | SAMPLE_HELD) || reason == WAIT_CPU ||
           reason == WAIT_DISK || reason == WAIT_PAGE;
}

static bool is_stall(const struct thread_ledger *ledger, int64_t length_ns)
{
    return length_ns >= TIMED_WAIT_MIN_NS &&
           (is_suspect(&ledger->wait) || length_ns >= 2 * ledger->usual_length_ns);
}

/* A stall is timed even without a stack, since any other stack would be the wrong one. */
static bool is_timed(const struct thread_ledger *ledger, int64_t length_ns)
{
    return ledger->wait.stack_id ? length_ns >= TIMED_WAIT_MIN_NS
                                 : is_stall(ledger, length_ns) && length_ns >= NS_PER_S;
}

static void set_stack(struct thread_ledger *ledger, struct ledger_context *context, uint64_t *slot,
                      uint64_t stack_id)
{
    uint64_t old = *slot;
    *slot = stack_id;
    bool is_used = !old || ledger->wait.stack_id == old;
    for (int kind = 0; kind < PLACE_KIND_COUNT; kind++)
        is_used |= ledger->places[kind].stack_id == old;
    if (!is_used)
        wait_sink_release(context->sink, old);
}

static void report(const struct thread_ledger *ledger, struct ledger_context *context,
                   uint64_t stack_id, struct captured_wait wait)
{
    wait_sink_send(context->sink, &(struct kernel_event){.kind = KERNEL_EVENT_WAIT,
                                                         .pid = ledger->last.pid,
                                                         .tid = ledger->last.tid,
                                                         .stack_id = stack_id,
                                                         .wait = wait});
}

static void report_sum(const struct thread_ledger *ledger, struct ledger_context *context,
                       struct wait_sum *sum, uint64_t stack_id, uint32_t flags)
{
    if (sum->time_ns >= SUM_MIN_NS)
        report(ledger, context, stack_id,
               (struct captured_wait){sum->since_ns, sum->time_ns, sum->until_ns - sum->since_ns,
                                      sum->count, flags | SAMPLE_OFF_CPU | SAMPLE_SUMMED});
    *sum = (struct wait_sum){0};
}

static void add_sum(struct wait_sum *sum, struct wait_sum more)
{
    if (more.time_ns > 0) {
        bool is_first = sum->time_ns < SUM_MIN_NS;
        sum->since_ns = is_first ? more.since_ns : MIN(sum->since_ns, more.since_ns);
        sum->until_ns = is_first ? more.until_ns : MAX(sum->until_ns, more.until_ns);
    }
    sum->time_ns += more.time_ns;
    sum->count += MIN(more.count, UINT32_MAX - sum->count);
}

/* Removes the first part of the sum, and returns it. */
static struct wait_sum take_share(struct wait_sum *sum, double share)
{
    if (sum->time_ns <= 0 || share <= 0)
        return (struct wait_sum){0};
    struct wait_sum part = {
        .time_ns = (int64_t)((double)sum->time_ns * share),
        .since_ns = sum->since_ns,
        .until_ns = sum->since_ns + (int64_t)((double)(sum->until_ns - sum->since_ns) * share),
        .count = (uint32_t)((2 * (double)sum->count * share + 1) / 2),
    };
    *sum = (struct wait_sum){sum->time_ns - part.time_ns, part.until_ns, sum->until_ns,
                             sum->count - part.count};
    return part;
}

static double density_of(const struct wait_sum *sum)
{
    return (double)sum->time_ns / (double)MAX(sum->until_ns - sum->since_ns, 1);
}

static void report_place(struct thread_ledger *ledger, struct ledger_context *context,
                         enum wait_kind_of_place kind)
{
    struct place_sum *place = &ledger->places[kind];
    if (kind == IN_RUN_QUEUE && density_of(&place->sum) < RUN_QUEUE_MIN_SHARE &&
        ledger->places[AT_USUAL_PLACE].stack_id) {
        place->sum.count = 0;
        add_sum(&ledger->places[AT_USUAL_PLACE].sum, take_share(&place->sum, 1));
    }
    report_sum(ledger, context, &place->sum, place->stack_id,
               kind == IN_RUN_QUEUE ? wait_flags(WAIT_CPU) : place->flags);
}

static bool is_change(const struct wait_sum *sum, const struct wait_sum *more)
{
    return more->since_ns - sum->until_ns > CHANGE_PAUSE_NS ||
           (more->until_ns - more->since_ns > CHANGE_PAUSE_NS &&
            ABS(density_of(sum) - density_of(more)) > CHANGE_SHARE);
}

static void add_to_place(struct thread_ledger *ledger, struct ledger_context *context,
                         enum wait_kind_of_place kind, struct wait_sum more)
{
    struct place_sum *place = &ledger->places[kind];
    if (more.time_ns <= 0 || ledger->last.is_kernel_thread)
        return;
    bool is_slight = kind == IN_RUN_QUEUE && density_of(&place->sum) < RUN_QUEUE_MIN_SHARE &&
                     density_of(&more) < RUN_QUEUE_MIN_SHARE;
    if (place->sum.time_ns >= SUM_MIN_NS && (place->stack_id || kind == IN_RUN_QUEUE) &&
        !is_slight && context->spare_sums >= 1 && is_change(&place->sum, &more)) {
        context->spare_sums--;
        report_place(ledger, context, kind);
    }
    add_sum(&place->sum, more);
    place->unread_ns += is_slight ? 0 : more.time_ns;
}

static void report_all_sums(struct thread_ledger *ledger, struct ledger_context *context)
{
    enum wait_kind_of_place kind = ledger->last_claimant;
    add_to_place(ledger, context, kind, take_share(&ledger->unclaimed, 1));
    for (kind = PLACE_KIND_COUNT; kind-- > 0;)
        report_place(ledger, context, kind);
}

/* Makes the current wait's stack the one that stands for its kind of place. */
static void lend_stack(struct thread_ledger *ledger, struct ledger_context *context)
{
    struct place_sum *place = &ledger->places[ledger->wait.kind];
    set_stack(ledger, context, &place->stack_id, ledger->wait.stack_id);
    place->place = ledger->last.place;
    place->flags = ledger->wait.flags;
}

static void report_timed(struct thread_ledger *ledger, struct ledger_context *context,
                         int64_t until_ns)
{
    struct found_wait *wait = &ledger->wait;
    if (until_ns <= wait->reported_ns)
        return;
    /* No sum may be spread over a stall. */
    if (is_stall(ledger, until_ns - wait->since_ns))
        report_all_sums(ledger, context);
    if (wait->reported_ns - wait->since_ns > MAX(ledger->lead_ns, SETTLING_NS) &&
        ledger->lead_ns < LEAD_MAX_NS)
        wait->flags &= ~SAMPLE_UNUSUAL;
    report(ledger, context, wait->stack_id,
           (struct captured_wait){.since_ns = wait->reported_ns,
                                  .weight_ns = until_ns - wait->reported_ns,
                                  .flags = wait->flags});
    wait->reported_ns = until_ns;
}

/* Returns the unreported part of a wait that is not timed. */
static struct wait_sum take_untimed(struct found_wait *wait, int64_t until_ns)
{
    struct wait_sum part = {until_ns - wait->reported_ns, wait->reported_ns, until_ns,
                            wait->reported_ns == wait->since_ns};
    wait->reported_ns = until_ns;
    return part;
}

static void change_usual_place(struct thread_ledger *ledger, struct ledger_context *context)
{
    struct place_sum *usual = &ledger->places[AT_USUAL_PLACE];
    if (ledger->usual_place) {
        struct place_sum former = *usual;
        *usual = ledger->places[AT_OTHER_PLACE];
        ledger->places[AT_OTHER_PLACE] = former;
        ledger->last_claimant =
            ledger->last_claimant == AT_USUAL_PLACE ? AT_OTHER_PLACE : AT_USUAL_PLACE;
    }
    ledger->usual_place = ledger->last.place;
    if (usual->stack_id && usual->place != ledger->usual_place) {
        report_place(ledger, context, AT_USUAL_PLACE);
        set_stack(ledger, context, &usual->stack_id, 0);
    }
    usual->flags &= ~SAMPLE_UNUSUAL;
}

static void learn_habits(struct thread_ledger *ledger, struct ledger_context *context,
                         int64_t length_ns)
{
    bool is_first = !ledger->usual_place;
    bool is_usual = is_first || ledger->last.place == ledger->usual_place;
    ledger->usual_length_ns +=
        (length_ns - ledger->usual_length_ns) / (is_first ? 1 : HABIT_MEMORY);
    ledger->usual_share += (is_usual - ledger->usual_share) / (is_first ? 1 : HABIT_MEMORY);
    int64_t vote_ns = MAX(length_ns, context->interval_ns);
    ledger->lead_ns += is_usual ? vote_ns : -MIN(vote_ns, VOTE_MAX_NS);
    if (is_first || ledger->lead_ns < 0)
        change_usual_place(ledger, context);
    ledger->lead_ns = MIN(ABS(ledger->lead_ns), LEAD_MAX_NS);
}

/* A sweep finds a wait with a chance in proportion to its length. So a short one stands for a whole
 * interval, and claims all the unclaimed time. One that no sweep could miss stands for itself
 * alone. `queued` is the time in the run queue that is being added up. */
static void end_wait(struct thread_ledger *ledger, struct ledger_context *context, int64_t until_ns,
                     struct wait_sum *queued)
{
    struct found_wait *wait = &ledger->wait;
    int64_t length_ns = until_ns - wait->since_ns;
    bool has_stall = is_stall(ledger, length_ns);
    struct wait_sum claim = {0};
    if (wait->kind != IN_RUN_QUEUE)
        claim =
            take_share(&ledger->unclaimed, 1 - (double)length_ns / (double)context->interval_ns);
    if (claim.time_ns && !has_stall)
        ledger->last_claimant = wait->kind;
    if (!ledger->places[wait->kind].stack_id)
        ledger->places[wait->kind].flags = wait->flags;

    if (is_timed(ledger, length_ns)) {
        claim.count = (uint32_t)((claim.time_ns + length_ns / 2) / length_ns);
        /* The first wait at the usual place looks like a stall only for lack of habits. */
        bool stands_alone = has_stall && (ledger->usual_place || wait->kind == IN_RUN_QUEUE);
        if (wait->stack_id && (!stands_alone || wait->kind == IN_RUN_QUEUE))
            lend_stack(ledger, context);
        if (stands_alone)
            report_sum(ledger, context, &claim, wait->stack_id, wait->flags);
        report_timed(ledger, context, until_ns);
    } else {
        add_sum(wait->kind == IN_RUN_QUEUE ? queued : &claim, take_untimed(wait, until_ns));
    }
    add_to_place(ledger, context, wait->kind, claim);
    if (wait->stack_id && length_ns < TIMED_WAIT_MIN_NS)
        lend_stack(ledger, context);
    if (wait->stack_id && wait->stack_id == ledger->places[wait->kind].stack_id)
        report_place(ledger, context, wait->kind);
    if (wait->kind != IN_RUN_QUEUE)
        learn_habits(ledger, context, length_ns);
}

/* `last` is already the state in which the wait was found. */
static void begin_wait(struct thread_ledger *ledger, int64_t since_ns)
{
    const struct thread_state *state = &ledger->last;
    struct found_wait *wait = &ledger->wait;
    wait->since_ns = wait->reported_ns = since_ns;
    wait->flags = wait_cause_flags(state->cause);
    wait->kind = state->activity == THREAD_RUNNABLE                           ? IN_RUN_QUEUE
                 : ledger->usual_place && state->place != ledger->usual_place ? AT_OTHER_PLACE
                                                                              : AT_USUAL_PLACE;
    if (wait->kind == AT_OTHER_PLACE && ledger->lead_ns >= FIRM_LEAD_NS &&
        ledger->usual_share >= FIRM_SHARE)
        wait->flags |= SAMPLE_UNUSUAL;
}

/* Returns when the last wait ended, given a later arrival and that the wait still went on at
 * `unchanged_ns`. Only the first arrival tells exactly. */
static int64_t find_end_ns(const struct thread_state *last, const struct thread_arrival *arrival,
                           int64_t unchanged_ns, int64_t changed_ns)
{
    int64_t arrived_ns = (int64_t)arrival->time_ns;
    bool is_plausible = arrived_ns >= unchanged_ns - COUNTER_LAG_MAX_NS &&
                        arrived_ns <= changed_ns + COUNTER_LAG_MAX_NS;
    if (is_plausible && arrival->count == last->arrival.count + 1) {
        /* Some kernels note that a thread is queued while it sleeps, and count all that as delay.
         */
        bool was_woken = last->activity == THREAD_BLOCKED && !last->queued_ns;
        return arrived_ns - (was_woken ? (int64_t)(arrival->delay_ns - last->arrival.delay_ns) : 0);
    }
    int64_t latest_ns = is_plausible ? MIN(arrived_ns, changed_ns) : changed_ns;
    return latest_ns - unchanged_ns <= 3 * SWEEP_WATCH_INTERVAL_NS ? (unchanged_ns + latest_ns) / 2
                                                                   : unchanged_ns;
}

static int64_t date_end(const struct thread_state *last, const struct thread_arrival *arrival,
                        const struct thread_watch *watch, int64_t now_ns)
{
    int64_t seen_ns = (int64_t)last->seen_ns;
    int64_t unchanged_ns = watch ? MAX((int64_t)watch->unchanged_ns, seen_ns) : seen_ns;
    int64_t end_ns = watch && watch->changed_ns ? find_end_ns(last, &watch->arrival, unchanged_ns,
                                                              (int64_t)watch->changed_ns)
                                                : find_end_ns(last, arrival, unchanged_ns, now_ns);
    return CLAMP(end_ns, seen_ns, MAX(now_ns, seen_ns));
}

/* Returns when the thread last left the CPU. */
static int64_t find_departure_ns(const struct thread_ledger *ledger,
                                 const struct thread_state *state)
{
    const struct thread_state *last = &ledger->last;
    uint64_t run_ns = state->run_ns - last->run_ns;
    uint32_t arrivals = state->arrival.count - last->arrival.count;
    if (!arrivals)
        return (int64_t)(last->seen_ns + run_ns) + ledger->stolen_ns;
    return (int64_t)(state->arrival.time_ns +
                     (state->slice_ns <= run_ns ? state->slice_ns : run_ns / arrivals));
}

static int64_t total_delay_ns(const struct thread_state *state)
{
    bool is_queued = state->queued_ns && state->queued_ns < state->seen_ns;
    return (int64_t)(state->arrival.delay_ns + (is_queued ? state->seen_ns - state->queued_ns : 0));
}

static void drop_stacks(struct thread_ledger *ledger, struct ledger_context *context)
{
    set_stack(ledger, context, &ledger->wait.stack_id, 0);
    for (int kind = 0; kind < PLACE_KIND_COUNT; kind++)
        set_stack(ledger, context, &ledger->places[kind].stack_id, 0);
}

static void observe_change(struct thread_ledger *ledger, struct ledger_context *context,
                           const struct thread_state *state, const struct thread_watch *watch,
                           bool has_run)
{
    const struct thread_state last = ledger->last;
    int64_t since_ns = (int64_t)last.seen_ns;
    int64_t now_ns = MAX((int64_t)state->seen_ns, since_ns);
    /* The time between the old wait's end and the new one's start is what the counters divide. */
    int64_t end_ns = last.activity == THREAD_RUNNING ? since_ns
                     : has_run ? date_end(&last, &state->arrival, watch, now_ns)
                               : CLAMP((int64_t)state->queued_ns, since_ns, now_ns);
    int64_t start_ns = state->activity == THREAD_RUNNING ? now_ns
                       : has_run                         ? find_departure_ns(ledger, state)
                                                         : end_ns;
    if (state->activity == THREAD_RUNNABLE)
        start_ns = MAX(start_ns, (int64_t)state->queued_ns);
    /* Readers would join two waits that touch. */
    start_ns = MIN(MAX(start_ns, end_ns + (has_run ? 2 * NS_PER_US : 0)), now_ns);

    int64_t delay_ns = total_delay_ns(state) - total_delay_ns(&last);
    delay_ns -= last.activity == THREAD_RUNNABLE || last.queued_ns ? end_ns - since_ns : 0;
    delay_ns -=
        state->queued_ns ? now_ns - MAX((int64_t)state->queued_ns, MIN(end_ns, start_ns)) : 0;
    uint32_t sleeps = state->sleeps - last.sleeps;
    struct wait_sum queued = {CLAMP(delay_ns, 0, start_ns - end_ns), end_ns, start_ns,
                              state->arrival.count - last.arrival.count};
    struct wait_sum blocked = {start_ns - end_ns - queued.time_ns -
                                   (int64_t)(state->run_ns - last.run_ns) - ledger->stolen_ns,
                               end_ns, start_ns,
                               sleeps - (sleeps && state->activity == THREAD_BLOCKED)};

    if (is_waiting(&last))
        end_wait(ledger, context, end_ns, &queued);
    if (has_run)
        set_stack(ledger, context, &ledger->wait.stack_id, 0);
    if (state->exec_id != last.exec_id) {
        report_all_sums(ledger, context);
        drop_stacks(ledger, context);
        *ledger = (struct thread_ledger){.cut_ns = ledger->cut_ns};
    }
    ledger->last = *state;
    /* Whatever else is missing from a thread that never slept went to interrupts. */
    if (blocked.count || last.activity == THREAD_BLOCKED)
        add_sum(&ledger->unclaimed, blocked);
    ledger->unclaimed.time_ns = MAX(ledger->unclaimed.time_ns, -COUNTER_LAG_MAX_NS);
    add_to_place(ledger, context, IN_RUN_QUEUE, queued);
    if (state->activity != THREAD_RUNNING)
        begin_wait(ledger, start_ns);
}

void thread_ledger_observe(struct thread_ledger *ledger, struct ledger_context *context,
                           const struct thread_state *state, const struct thread_watch *watch)
{
    const struct thread_state *last = &ledger->last;
    bool has_run = state->sleeps != last->sleeps || state->preemptions != last->preemptions ||
                   state->activity == THREAD_RUNNING || last->activity == THREAD_RUNNING;
    if (!has_run && state->activity == last->activity)
        ledger->last = *state;
    else
        observe_change(ledger, context, state, watch, has_run);
    ledger->stolen_ns = 0;
}

void thread_ledger_begin(struct thread_ledger *ledger, struct ledger_context *context,
                         const struct thread_state *state, int64_t floor_ns)
{
    *ledger = (struct thread_ledger){.last = *state};
    if ((int64_t)state->start_ns >= floor_ns) {
        ledger->last = (struct thread_state){.seen_ns = state->start_ns,
                                             .pid = state->pid,
                                             .tid = state->tid,
                                             .exec_id = state->exec_id,
                                             .is_kernel_thread = state->is_kernel_thread};
        thread_ledger_observe(ledger, context, state, NULL);
    } else if (state->activity != THREAD_RUNNING) {
        int64_t left_ns = (int64_t)MAX(state->arrival.time_ns + state->slice_ns, state->queued_ns);
        begin_wait(ledger, CLAMP(left_ns, floor_ns, MAX((int64_t)state->seen_ns, floor_ns)));
    }
}

void thread_ledger_end(struct thread_ledger *ledger, struct ledger_context *context,
                       const struct thread_watch *watch, int64_t until_ns)
{
    struct wait_sum queued = {0};
    const struct thread_state *last = &ledger->last;
    if (is_waiting(last))
        end_wait(ledger, context,
                 watch ? date_end(last, &last->arrival, watch, until_ns) : (int64_t)last->seen_ns,
                 &queued);
    add_to_place(ledger, context, IN_RUN_QUEUE, queued);
    add_to_place(ledger, context, ledger->last_claimant, take_share(&ledger->unclaimed, 1));
    for (struct place_sum *place = ledger->places; place < ledger->places + PLACE_KIND_COUNT;
         place++)
        if (!place->stack_id && place->sum.time_ns < LAST_SUM_MIN_NS)
            place->sum = (struct wait_sum){0};
    report_all_sums(ledger, context);
    drop_stacks(ledger, context);
}

enum stack_need thread_ledger_need(const struct thread_ledger *ledger, double *urgency)
{
    const struct found_wait *wait = &ledger->wait;
    if (wait->stack_id || !is_waiting(&ledger->last))
        return NEEDS_NO_STACK;
    double factor = wait->kind != AT_USUAL_PLACE || is_suspect(wait) ? ELSEWHERE_FACTOR : 1;
    if (is_stall(ledger, age_ns(ledger))) {
        *urgency = factor * (double)age_ns(ledger) /
                   (double)MAX(ledger->usual_length_ns, USUAL_LENGTH_MIN_NS);
        return NEEDS_STACK_NOW;
    }
    const struct place_sum *place = &ledger->places[wait->kind];
    int64_t unread_ns = place->unread_ns + age_ns(ledger) +
                        (wait->kind == IN_RUN_QUEUE ? 0 : ledger->unclaimed.time_ns);
    if (ledger->last.is_kernel_thread)
        return NEEDS_NO_STACK;
    if (!place->stack_id && factor * (double)unread_ns >= TIMED_WAIT_MIN_NS) {
        *urgency = factor * (double)unread_ns;
        return NEEDS_FIRST_STACK;
    }
    double crowding = MAX((double)ledger->last.process_threads / TURN_THREADS, 1);
    *urgency = factor * (double)unread_ns / (TURN_NS * crowding);
    return *urgency >= 1 ? NEEDS_STACK_IN_TURN : NEEDS_NO_STACK;
}

void thread_ledger_set_stack(struct thread_ledger *ledger, struct ledger_context *context,
                             uint64_t stack_id, bool has_section)
{
    set_stack(ledger, context, &ledger->wait.stack_id, stack_id);
    ledger->lacks_probe |= !has_section;
    struct place_sum *place = &ledger->places[ledger->wait.kind];
    place->unread_ns = 0;
    if (!place->stack_id && age_ns(ledger) < TIMED_WAIT_MIN_NS)
        lend_stack(ledger, context);
}

void thread_ledger_note_probe(struct thread_ledger *ledger, struct ledger_context *context)
{
    if (ledger->lacks_probe)
        drop_stacks(ledger, context);
    ledger->lacks_probe = false;
}

int thread_ledger_watch_priority(const struct thread_ledger *ledger)
{
    if (!is_waiting(&ledger->last) || (!ledger->wait.stack_id && !is_stall(ledger, age_ns(ledger))))
        return 0;
    return is_suspect(&ledger->wait) || age_ns(ledger) < YOUNG_NS ? 2 : 1;
}

void thread_ledger_cut(struct thread_ledger *ledger, struct ledger_context *context,
                       int64_t pause_ns, bool is_urgent)
{
    struct found_wait *wait = &ledger->wait;
    int64_t now_ns = (int64_t)ledger->last.seen_ns;
    int64_t length_ns = is_waiting(&ledger->last) ? age_ns(ledger) : 0;
    bool is_due = now_ns - ledger->cut_ns >= pause_ns;
    bool stands_out = is_stall(ledger, length_ns) && (ledger->usual_place || is_suspect(wait));
    bool is_stall_due =
        now_ns - wait->reported_ns >= (is_urgent ? length_ns / 64 : MAX(length_ns / 4, NS_PER_S));
    if (is_timed(ledger, length_ns) && (is_due || (stands_out && is_stall_due)))
        report_timed(ledger, context, now_ns);
    if (!is_due)
        return;
    /* A younger wait may yet turn out to be a stall, which needs its true start. */
    if (length_ns >= TIMED_WAIT_MIN_NS && !is_stall(ledger, length_ns))
        add_to_place(ledger, context, wait->kind, take_untimed(wait, now_ns));
    report_all_sums(ledger, context);
    ledger->cut_ns = now_ns;
}
