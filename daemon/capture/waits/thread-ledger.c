#include "daemon/capture/waits/thread-ledger.h"

/* A smaller sum is not reported if it has no stack when its thread ends. */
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
static bool is_timed(const struct thread_ledger *ledger, const struct ledger_context *context,
                     int64_t length_ns)
{
    return ledger->wait.stack_id ? length_ns >= TIMED_WAIT_MIN_NS
                                 : is_stall(ledger, length_ns) && length_ns >= NS_PER_S &&
                                       (ledger->wait.has_timed_part || context->spare_records >= 1);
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

static void report(struct thread_ledger *ledger, struct ledger_context *context, uint64_t stack_id,
                   struct captured_wait wait)
{
    ledger->stands_for_ns -= wait.weight_ns;
    wait_sink_send(context->sink, &(struct kernel_event){.kind = KERNEL_EVENT_WAIT,
                                                         .pid = ledger->last.pid,
                                                         .tid = ledger->last.tid,
                                                         .nested_tids = ledger->last.nested_tids,
                                                         .stack_id = stack_id,
                                                         .wait = wait});
}

static void report_sum(struct thread_ledger *ledger, struct ledger_context *context,
                       struct wait_sum *sum, uint64_t stack_id, uint32_t flags)
{
    if (sum->time_ns >= WAIT_SUM_MIN_NS)
        report(ledger, context, stack_id,
               (struct captured_wait){sum->since_ns, sum->time_ns, sum->until_ns - sum->since_ns,
                                      sum->count, flags | SAMPLE_OFF_CPU | SAMPLE_SUMMED});
    *sum = (struct wait_sum){0};
}

static void report_place(struct thread_ledger *ledger, struct ledger_context *context,
                         enum wait_kind_of_place kind)
{
    struct place_sum *place = &ledger->places[kind];
    struct place_sum *usual = &ledger->places[AT_USUAL_PLACE];
    if (kind == IN_RUN_QUEUE && wait_sum_share(&place->sum) < RUN_QUEUE_MIN_SHARE &&
        usual->stack_id) {
        place->sum.count = 0;
        /* A sum is spread over all that it covers, so a younger one must not take this one in. */
        if (usual->sum.since_ns > place->sum.since_ns + context->interval_ns)
            report_sum(ledger, context, &place->sum, usual->stack_id, usual->flags);
        wait_sum_add(&usual->sum, wait_sum_take(&place->sum, 1));
    }
    report_sum(ledger, context, &place->sum, place->stack_id,
               kind == IN_RUN_QUEUE ? wait_flags(WAIT_CPU) : place->flags);
}

static bool is_change(const struct wait_sum *sum, const struct wait_sum *more)
{
    return more->since_ns - sum->until_ns > CHANGE_PAUSE_NS ||
           (more->until_ns - more->since_ns > CHANGE_PAUSE_NS &&
            ABS(wait_sum_share(sum) - wait_sum_share(more)) > CHANGE_SHARE);
}

static void add_to_place(struct thread_ledger *ledger, struct ledger_context *context,
                         enum wait_kind_of_place kind, struct wait_sum more)
{
    struct place_sum *place = &ledger->places[kind];
    if (more.time_ns <= 0 || ledger->last.is_kernel_thread)
        return;
    bool was_slight = kind == IN_RUN_QUEUE && wait_sum_share(&place->sum) < RUN_QUEUE_MIN_SHARE;
    bool is_slight = was_slight && wait_sum_share(&more) < RUN_QUEUE_MIN_SHARE;
    if (place->sum.time_ns >= WAIT_SUM_MIN_NS && (place->stack_id || was_slight) && !is_slight &&
        context->spare_sums >= 1 && is_change(&place->sum, &more)) {
        context->spare_sums--;
        report_place(ledger, context, kind);
    }
    wait_sum_add(&place->sum, more);
    place->unread_ns += is_slight ? 0 : more.time_ns;
}

static void report_all_sums(struct thread_ledger *ledger, struct ledger_context *context)
{
    enum wait_kind_of_place kind = ledger->last_claimant;
    add_to_place(ledger, context, kind, wait_sum_take(&ledger->unclaimed, 1));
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
    /* No sum may be spread over a long stall. */
    int64_t length_ns = until_ns - wait->since_ns;
    if (is_stall(ledger, length_ns) && length_ns >= context->interval_ns)
        report_all_sums(ledger, context);
    if (wait->reported_ns - wait->since_ns > MAX(ledger->lead_ns, SETTLING_NS) &&
        ledger->lead_ns < LEAD_MAX_NS)
        wait->flags &= ~SAMPLE_UNUSUAL;
    report(ledger, context, wait->stack_id,
           (struct captured_wait){.since_ns = wait->reported_ns,
                                  .weight_ns = until_ns - wait->reported_ns,
                                  .flags = wait->flags});
    wait->reported_ns = until_ns;
    context->spare_records -= !wait->stack_id && !wait->has_timed_part;
    wait->has_timed_part = true;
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

/* A stall keeps its stack to itself, so that its caller gets none of the usual waiting. The
 * exception is a stack that was read in turn while others went unread: that is a random draw. */
static bool stands_alone(const struct thread_ledger *ledger, const struct ledger_context *context,
                         int64_t length_ns)
{
    const struct found_wait *wait = &ledger->wait;
    bool is_draw = wait->has_unread_before && !is_stall(ledger, age_ns(ledger));
    /* A thread's first wait looks like a stall only for lack of habits. */
    return wait->kind != IN_RUN_QUEUE && ledger->usual_place && !is_draw &&
           is_stall(ledger, length_ns) && is_timed(ledger, context, length_ns);
}

/* A sweep finds a wait with a chance in proportion to its length. So a short one stands for a whole
 * interval, and claims all the unclaimed time. One that no sweep could miss stands for itself
 * alone. `queued` is the time in the run queue that is being added up. */
static void end_wait(struct thread_ledger *ledger, struct ledger_context *context, int64_t until_ns,
                     struct wait_sum *queued)
{
    struct found_wait *wait = &ledger->wait;
    int64_t length_ns = until_ns - wait->since_ns;
    bool is_blocked = wait->kind != IN_RUN_QUEUE;
    double share = is_blocked ? 1 - (double)length_ns / (double)context->interval_ns : 0;
    struct wait_sum claim = wait_sum_take(&ledger->unclaimed, share);
    if (stands_alone(ledger, context, length_ns)) {
        claim.count = (uint32_t)((claim.time_ns + length_ns / 2) / length_ns);
        report_sum(ledger, context, &claim, wait->stack_id, wait->flags);
        report_timed(ledger, context, until_ns);
        return;
    }

    if (claim.time_ns)
        ledger->last_claimant = wait->kind;
    if (!ledger->places[wait->kind].stack_id)
        ledger->places[wait->kind].flags = wait->flags;
    /* A timed wait brings the next turn nearer too, since its stack says little of what follows. */
    if (is_timed(ledger, context, length_ns))
        ledger->places[wait->kind].unread_ns += length_ns;
    else
        wait_sum_add(is_blocked ? &claim : queued, take_untimed(wait, until_ns));
    add_to_place(ledger, context, wait->kind, claim);
    if (wait->stack_id) {
        lend_stack(ledger, context);
        report_place(ledger, context, wait->kind);
    }
    ledger->places[wait->kind].has_unread |= !wait->stack_id;
    report_timed(ledger, context, until_ns);
}

/* `last` is already the state in which the wait was found. */
static void begin_wait(struct thread_ledger *ledger, int64_t since_ns)
{
    const struct thread_state *state = &ledger->last;
    struct found_wait *wait = &ledger->wait;
    wait->since_ns = wait->reported_ns = since_ns;
    wait->has_timed_part = false;
    wait->flags = wait_cause_flags(state->cause);
    wait->kind = state->activity == THREAD_RUNNABLE                           ? IN_RUN_QUEUE
                 : ledger->usual_place && state->place != ledger->usual_place ? AT_OTHER_PLACE
                                                                              : AT_USUAL_PLACE;
    if (wait->kind == AT_OTHER_PLACE && ledger->lead_ns >= FIRM_LEAD_NS &&
        ledger->usual_share >= FIRM_SHARE)
        wait->flags |= SAMPLE_UNUSUAL;
}

static void drop_stacks(struct thread_ledger *ledger, struct ledger_context *context)
{
    set_stack(ledger, context, &ledger->wait.stack_id, 0);
    for (int kind = 0; kind < PLACE_KIND_COUNT; kind++)
        set_stack(ledger, context, &ledger->places[kind].stack_id, 0);
}

void thread_ledger_observe(struct thread_ledger *ledger, struct ledger_context *context,
                           const struct thread_state *state, const struct thread_watch *watch)
{
    bool has_run = thread_has_run(&ledger->last, state);
    if (!has_run && state->activity == ledger->last.activity) {
        ledger->last = *state;
        return;
    }
    struct thread_interval interval = thread_interval_between(&ledger->last, ledger->wait.since_ns,
                                                              state, watch, ledger->stolen_ns);
    ledger->stolen_ns = 0;
    if (is_waiting(&ledger->last))
        end_wait(ledger, context, interval.wait_end_ns, &interval.queued);
    if (is_waiting(&ledger->last) && ledger->wait.kind != IN_RUN_QUEUE)
        learn_habits(ledger, context, interval.wait_end_ns - ledger->wait.since_ns);
    /* A thread that has only been woken still has the same stack. */
    if (has_run)
        set_stack(ledger, context, &ledger->wait.stack_id, 0);
    if (state->exec_id != ledger->last.exec_id) {
        report_all_sums(ledger, context);
        drop_stacks(ledger, context);
        *ledger = (struct thread_ledger){.watch = ledger->watch, .cut_ns = ledger->cut_ns};
    }
    ledger->last = *state;
    wait_sum_add(&ledger->unclaimed, interval.blocked);
    ledger->unclaimed.time_ns = MAX(ledger->unclaimed.time_ns, -COUNTER_LAG_MAX_NS);
    add_to_place(ledger, context, IN_RUN_QUEUE, interval.queued);
    if (state->activity != THREAD_RUNNING)
        begin_wait(ledger, interval.wait_start_ns);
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

/* Threads that live for less than an interval are mostly missed. So the wait of one that a single
 * sweep found is a random sample of all of theirs, and is topped up to the whole interval. */
static void report_missed(struct thread_ledger *ledger, struct ledger_context *context,
                          int64_t until_ns)
{
    const struct found_wait *wait = &ledger->wait;
    int64_t time_ns = ledger->stands_for_ns;
    int64_t since_ns = MIN(wait->reported_ns, until_ns - time_ns);
    if (time_ns < WAIT_SUM_MIN_NS)
        return;
    if (context->spare_records < 1) {
        wait_sink_lose(context->sink, PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT, 1);
        return;
    }
    context->spare_records--;
    struct wait_sum missed = {
        time_ns, since_ns, since_ns + time_ns,
        (uint32_t)(time_ns / MAX(wait->reported_ns - wait->since_ns, NS_PER_MS))};
    report_sum(ledger, context, &missed, wait->stack_id, wait->flags);
}

void thread_ledger_end(struct thread_ledger *ledger, struct ledger_context *context,
                       const struct thread_watch *watch, int64_t until_ns)
{
    struct wait_sum queued = {0};
    const struct thread_state *last = &ledger->last;
    bool is_sample =
        ledger->stands_for_ns > 0 && until_ns && is_waiting(last) && !last->is_kernel_thread;
    /* A thread that was started for one job does not wait for work. */
    if (is_sample && last->tid != last->pid)
        ledger->wait.flags |= SAMPLE_UNUSUAL;
    if (is_waiting(last))
        end_wait(ledger, context,
                 thread_last_wait_end_ns(last, ledger->wait.since_ns, watch, until_ns), &queued);
    add_to_place(ledger, context, IN_RUN_QUEUE, queued);
    add_to_place(ledger, context, ledger->last_claimant, wait_sum_take(&ledger->unclaimed, 1));
    for (struct place_sum *place = ledger->places; place < ledger->places + PLACE_KIND_COUNT;
         place++)
        if (!place->stack_id && place->sum.time_ns < LAST_SUM_MIN_NS)
            place->sum = (struct wait_sum){0};
    report_all_sums(ledger, context);
    if (is_sample)
        report_missed(ledger, context, until_ns);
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
    bool may_be_sample = ledger->stands_for_ns > 0 && wait->kind != IN_RUN_QUEUE;
    return *urgency >= 1 || may_be_sample ? NEEDS_STACK_IN_TURN : NEEDS_NO_STACK;
}

void thread_ledger_set_stack(struct thread_ledger *ledger, struct ledger_context *context,
                             uint64_t stack_id, bool has_section)
{
    set_stack(ledger, context, &ledger->wait.stack_id, stack_id);
    ledger->lacks_probe |= !has_section;
    struct place_sum *place = &ledger->places[ledger->wait.kind];
    ledger->wait.has_unread_before = place->has_unread;
    place->has_unread = false;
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
    if (is_timed(ledger, context, length_ns) && (is_due || (stands_out && is_stall_due)))
        report_timed(ledger, context, now_ns);
    if (!is_due)
        return;
    /* A younger wait may yet turn out to be a stall, which needs its true start. */
    if (length_ns >= (is_stall(ledger, length_ns) ? NS_PER_S : TIMED_WAIT_MIN_NS))
        add_to_place(ledger, context, wait->kind, take_untimed(wait, now_ns));
    report_all_sums(ledger, context);
    ledger->cut_ns = now_ns;
}
