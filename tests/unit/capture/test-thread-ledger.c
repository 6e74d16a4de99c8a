/* Sweeps a simulated thread, whose true waits are known. */
#include "daemon/capture/waits/thread-ledger.h"

#include "common/search.h"

#define START_NS (1000 * NS_PER_S)
#define MS NS_PER_MS
#define SEEDS 20
#define STACKS_MAX 16384

/* Callers 1 and 2 wait at the same instruction and depth, as two functions with equal frames do. */
enum caller {
    NO_STACK,
    LOOP,
    LOOP_TWIN,
    HANDLER,
    CALLER_COUNT,
};

struct phase {
    enum thread_activity activity;
    enum caller caller;
    int64_t since_ns;
    int64_t until_ns;
    struct thread_state before; /* the counters when it begins */
};

struct reported {
    struct captured_wait wait;
    enum caller caller;
};

struct simulation {
    GRand *random;
    GArray *phases;
    struct thread_state counters; /* after the last phase */
    int64_t until_ns;
    bool is_real_time;
    double steal_share;
    bool reads_nothing;
    double read_chance; /* of a stack that is only wanted in turn */

    struct wait_sink sink;
    struct ledger_context context;
    struct thread_ledger ledger;
    enum caller stacks[STACKS_MAX]; /* NO_STACK once released */
    GArray *reported;
};

static void on_event(void *context, const struct kernel_event *event)
{
    struct simulation *simulation = context;
    enum caller caller = simulation->stacks[event->stack_id];
    g_assert_true(caller != NO_STACK || (!event->stack_id && event->kind == KERNEL_EVENT_WAIT));
    if (event->kind == KERNEL_EVENT_WAIT_RELEASE) {
        simulation->stacks[event->stack_id] = NO_STACK;
        return;
    }
    g_assert_cmpint(event->wait.weight_ns, >, 0);
    g_assert_cmpint(event->wait.since_ns, >=, START_NS);
    g_assert_cmpint(event->wait.since_ns + event->wait.span_ns, <=, simulation->until_ns);
    g_array_append_vals(simulation->reported, &(struct reported){event->wait, caller}, 1);
}

static struct simulation *simulation_new(uint32_t seed)
{
    struct simulation *simulation = g_new0(struct simulation, 1);
    simulation->random = g_rand_new_with_seed(seed);
    simulation->phases = g_array_new(FALSE, FALSE, sizeof(struct phase));
    simulation->counters =
        (struct thread_state){.start_ns = START_NS, .tid = 5, .process_threads = 1};
    simulation->until_ns = START_NS;
    simulation->read_chance = 1;
    simulation->sink = (struct wait_sink){.handler = on_event, .context = simulation};
    simulation->context = (struct ledger_context){&simulation->sink, NS_PER_S, 1000, 1000};
    simulation->reported = g_array_new(FALSE, FALSE, sizeof(struct reported));
    return simulation;
}

static void simulation_free(struct simulation *simulation)
{
    g_rand_free(simulation->random);
    g_array_unref(simulation->phases);
    g_array_unref(simulation->reported);
    g_free(simulation);
}
DEFINE_SCOPED(simulation, simulation_free)

static int64_t counted_ns(const struct simulation *simulation, int64_t ran_ns)
{
    return (int64_t)((double)ran_ns * (1 - simulation->steal_share));
}

/* Changes the counters as the scheduler does. */
static void add_phase(struct simulation *simulation, enum thread_activity activity,
                      enum caller caller, int64_t length_ns)
{
    struct thread_state *counters = &simulation->counters;
    int64_t now_ns = simulation->until_ns;
    if (counters->activity == THREAD_RUNNING && simulation->phases->len) {
        counters->sleeps += activity == THREAD_BLOCKED;
        counters->preemptions += activity == THREAD_RUNNABLE;
    }
    if (activity == THREAD_RUNNING) {
        counters->arrival.delay_ns += counters->queued_ns ? now_ns - counters->queued_ns : 0;
        counters->arrival.time_ns = now_ns;
        counters->arrival.count++;
        counters->slice_ns *= simulation->is_real_time;
    }
    counters->queued_ns = activity == THREAD_RUNNABLE ? now_ns : 0;
    counters->activity = activity;
    counters->place = activity != THREAD_BLOCKED ? 0 : caller == HANDLER ? 2 : 1;
    counters->cause.reason = activity == THREAD_RUNNABLE ? WAIT_CPU
                             : caller == HANDLER         ? WAIT_LOCK
                                                         : WAIT_POLL;
    simulation->until_ns += length_ns;
    struct phase phase = {activity, caller, now_ns, simulation->until_ns, *counters};
    g_array_append_val(simulation->phases, phase);
    if (activity == THREAD_RUNNING) {
        counters->run_ns += counted_ns(simulation, length_ns);
        counters->slice_ns += counted_ns(simulation, length_ns);
    }
}

/* Runs, waits, and gets the CPU back a little late. */
static void add_round(struct simulation *simulation, int64_t run_ns, enum caller caller,
                      int64_t wait_ns)
{
    add_phase(simulation, THREAD_RUNNING, caller, run_ns);
    add_phase(simulation, THREAD_BLOCKED, caller, wait_ns);
    add_phase(simulation, THREAD_RUNNABLE, caller, 20 * NS_PER_US);
}

static void add_rounds(struct simulation *simulation, int64_t run_ns, int64_t wait_ns, int seconds)
{
    for (int64_t end_ns = simulation->until_ns + seconds * NS_PER_S; simulation->until_ns < end_ns;)
        add_round(simulation, run_ns, LOOP, wait_ns);
}

static const struct phase *phase_at(const struct simulation *simulation, int64_t time_ns)
{
    const struct phase *phases = (const void *)simulation->phases->data;
    size_t count = simulation->phases->len - 1;
    return &phases[LOWER_BOUND(i, count, phases[i].until_ns <= time_ns)];
}

static struct thread_state state_at(const struct simulation *simulation, int64_t time_ns)
{
    const struct phase *phase = phase_at(simulation, time_ns);
    struct thread_state state = phase->before;
    state.seen_ns = time_ns;
    if (phase->activity == THREAD_RUNNING)
        state.run_ns += counted_ns(simulation, time_ns - phase->since_ns);
    return state;
}

static struct thread_watch watch_until(const struct simulation *simulation, int64_t until_ns)
{
    const struct thread_state *last = &simulation->ledger.last;
    struct thread_watch watch = {.arrival = last->arrival};
    for (int64_t at_ns = (int64_t)last->seen_ns + SWEEP_WATCH_INTERVAL_NS;
         at_ns < until_ns && !watch.changed_ns; at_ns += SWEEP_WATCH_INTERVAL_NS) {
        watch.arrival = state_at(simulation, at_ns).arrival;
        *(watch.arrival.count == last->arrival.count ? &watch.unchanged_ns : &watch.changed_ns) =
            at_ns;
    }
    return watch;
}

static void sweep(struct simulation *simulation, int64_t now_ns)
{
    struct thread_ledger *ledger = &simulation->ledger;
    struct thread_state state = state_at(simulation, now_ns);
    if (ledger->last.tid) {
        struct thread_watch watch = watch_until(simulation, now_ns);
        ledger->stolen_ns = (int64_t)((double)(state.run_ns - ledger->last.run_ns) *
                                      simulation->steal_share / (1 - simulation->steal_share));
        thread_ledger_observe(ledger, &simulation->context, &state,
                              thread_ledger_watch_priority(ledger) ? &watch : NULL);
    } else {
        thread_ledger_begin(ledger, &simulation->context, &state, START_NS);
    }
    enum stack_need need =
        simulation->reads_nothing ? NEEDS_NO_STACK : thread_ledger_need(ledger, &(double){0});
    if (need > NEEDS_STACK_IN_TURN ||
        (need == NEEDS_STACK_IN_TURN &&
         g_rand_double(simulation->random) < simulation->read_chance)) {
        uint64_t id = wait_sink_new_id(&simulation->sink);
        g_assert_cmpuint(id, <, STACKS_MAX);
        simulation->stacks[id] = phase_at(simulation, now_ns)->caller;
        thread_ledger_set_stack(ledger, &simulation->context, id, true);
    }
}

/* Cuts everything at one sweep in `cut_odds`, as readers and the ends of segments do. */
static void play(struct simulation *simulation, int cut_odds)
{
    sweep(simulation, START_NS);
    for (int64_t now_ns = START_NS; now_ns < simulation->until_ns - 1;) {
        now_ns += g_rand_int_range(simulation->random, 820 * MS, 980 * MS);
        now_ns = MIN(now_ns, simulation->until_ns - 1);
        sweep(simulation, now_ns);
        bool cuts = !g_rand_int_range(simulation->random, 0, cut_odds);
        thread_ledger_cut(&simulation->ledger, &simulation->context, cuts ? 0 : INT64_MAX, cuts);
    }
    thread_ledger_end(&simulation->ledger, &simulation->context, NULL, simulation->until_ns);
    for (uint64_t id = 1; id <= simulation->sink.last_stack_id; id++)
        g_assert_cmpint(simulation->stacks[id], ==, NO_STACK);
}

#define ANY (-1)

/* Adds up the reported waiting in the range, of one caller and one reason. */
static double reported_s(const struct simulation *simulation, int caller, int reason,
                         int64_t since_ns, int64_t until_ns)
{
    int64_t total_ns = 0;
    for (guint i = 0; i < simulation->reported->len; i++) {
        const struct reported *each = &g_array_index(simulation->reported, struct reported, i);
        struct sample sample = {.time_ns = each->wait.since_ns,
                                .weight_ns = each->wait.weight_ns,
                                .flags = each->wait.flags,
                                .span_ms = each->wait.span_ns / NS_PER_MS};
        if ((caller == ANY || (int)each->caller == caller) &&
            (reason == ANY || (int)wait_reason_of(sample.flags) == reason) &&
            wait_clip(&sample, since_ns, until_ns))
            total_ns += sample.weight_ns;
    }
    return (double)total_ns / NS_PER_S;
}

static double all_reported_s(const struct simulation *simulation, int caller, int reason)
{
    return reported_s(simulation, caller, reason, 0, INT64_MAX);
}

static double true_s(const struct simulation *simulation, int caller)
{
    int64_t total_ns = 0;
    for (guint i = 0; i < simulation->phases->len; i++) {
        const struct phase *phase = &g_array_index(simulation->phases, struct phase, i);
        if (phase->activity != THREAD_RUNNING && (caller == ANY || (int)phase->caller == caller))
            total_ns += phase->until_ns - phase->since_ns;
    }
    return (double)total_ns / NS_PER_S;
}

static void assert_stall(struct simulation *simulation, enum caller caller, int64_t length_ns,
                         bool is_unusual)
{
    add_rounds(simulation, 3 * MS, 20 * MS, 10);
    add_phase(simulation, THREAD_RUNNING, caller,
              g_rand_int_range(simulation->random, 1, 2000) * MS);
    int64_t since_ns = simulation->until_ns;
    add_phase(simulation, THREAD_BLOCKED, caller, length_ns);
    add_rounds(simulation, 3 * MS, 20 * MS, 5);
    play(simulation, 3);

    int64_t first_ns = 0;
    int64_t last_ns = 0;
    for (guint i = 0; i < simulation->reported->len; i++) {
        const struct reported *each = &g_array_index(simulation->reported, struct reported, i);
        if (each->wait.flags & SAMPLE_SUMMED)
            continue;
        g_assert_cmpint(each->caller, ==, caller);
        g_assert_cmpint(!!(each->wait.flags & SAMPLE_UNUSUAL), ==, is_unusual);
        g_assert_true(!last_ns || each->wait.since_ns == last_ns);
        first_ns = first_ns ?: each->wait.since_ns;
        last_ns = each->wait.since_ns + each->wait.weight_ns;
    }
    g_assert_cmpint(ABS(first_ns - since_ns), <, MS);
    g_assert_cmpint(ABS(last_ns - first_ns - length_ns), <=, 51 * MS);
    double length_s = (double)length_ns / NS_PER_S;
    g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, caller, ANY), length_s, 0.06);
    g_assert_cmpfloat_with_epsilon(reported_s(simulation, ANY, ANY, since_ns, since_ns + length_ns),
                                   length_s, 0.06);
}

static void test_a_stall_is_dated(void)
{
    for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        simulation->read_chance = seed % 2;
        assert_stall(simulation, HANDLER, seed % 5 ? 1500 * MS : 9 * NS_PER_S, true);
    }
}

/* As in Python, where the interpreter's stack is as deep for every caller. */
static void test_a_stall_at_the_usual_place_keeps_its_caller(void)
{
    for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        simulation->read_chance = seed % 2;
        assert_stall(simulation, LOOP_TWIN, 2 * NS_PER_S, false);
    }
}

static void test_short_waits_add_up(void)
{
    static const int64_t rounds[][2] = {{MS, MS},       {9 * MS, MS},         {MS, 150 * MS},
                                        {MS, 900 * MS}, {300 * MS, 600 * MS}, {MS, 2500 * MS}};
    for (uint32_t seed = 0; seed < 8 * G_N_ELEMENTS(rounds); seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        simulation->read_chance = seed & 1 ? 0.05 : 1;
        simulation->is_real_time = seed & 2;
        simulation->steal_share = seed & 4 ? 0.2 : 0;
        add_rounds(simulation, rounds[seed / 8][0], rounds[seed / 8][1], 60);
        play(simulation, 20);
        double expected_s = true_s(simulation, ANY);
        g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, ANY, ANY), expected_s,
                                       expected_s / 50);
    }
}

static void test_sums_stay_where_they_happened(void)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        add_rounds(simulation, MS / 10, 100 * MS, 60);
        play(simulation, 20);
        for (int64_t at_ns = START_NS + 2 * NS_PER_S; at_ns < START_NS + 52 * NS_PER_S;
             at_ns += NS_PER_S)
            g_assert_cmpfloat_with_epsilon(
                reported_s(simulation, LOOP, ANY, at_ns, at_ns + 5 * NS_PER_S), 5, 0.15);
    }
}

static void test_a_thread_that_never_sleeps_has_no_waits(void)
{
    scoped(simulation) simulation = simulation_new(1);
    add_phase(simulation, THREAD_RUNNING, LOOP, 30 * NS_PER_S);
    play(simulation, 3);
    g_assert_cmpuint(simulation->reported->len, ==, 0);
}

/* `rare` has 30% of the waiting, in waits of `length_ns`. */
static double find_share(enum caller rare, int64_t length_ns, double read_chance)
{
    double reported = 0;
    double expected = 0;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        simulation->read_chance = read_chance;
        double odds = 0.3 / 0.7 * (double)(30 * MS) / (double)length_ns;
        while (simulation->until_ns < START_NS + 600 * NS_PER_S) {
            bool is_rare = g_rand_double(simulation->random) < odds / (1 + odds);
            add_round(simulation, 5 * MS, is_rare ? rare : LOOP, is_rare ? length_ns : 30 * MS);
        }
        play(simulation, 130);
        reported += all_reported_s(simulation, rare, ANY);
        expected += true_s(simulation, rare);
    }
    return reported / expected;
}

/* The hardest case is a caller that looks like the usual one, when few stacks can be read. */
static void test_callers_get_their_shares(void)
{
    static const int lengths_ms[] = {10, 200, 400, 700, 1100, 3000};
    for (size_t i = 0; i < 4 * G_N_ELEMENTS(lengths_ms); i++) {
        double ratio =
            find_share(i & 1 ? LOOP_TWIN : HANDLER, lengths_ms[i / 4] * MS, i & 2 ? 0.1 : 1);
        g_assert_cmpfloat_with_epsilon(ratio, 1, i % 4 == 3 ? 0.2 : 0.1);
    }
}

/* As under a cgroup's limit of 10 ms in each 100. */
static void test_throttling_is_placed_in_time(void)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        simulation->read_chance = seed % 2;
        add_phase(simulation, THREAD_RUNNING, LOOP, 20 * NS_PER_S);
        int64_t since_ns = simulation->until_ns;
        for (int i = 0; i < 50; i++) {
            add_phase(simulation, THREAD_RUNNABLE, LOOP, 90 * MS);
            add_phase(simulation, THREAD_RUNNING, LOOP, i < 49 ? 10 * MS : 20 * NS_PER_S);
        }
        play(simulation, 1000);
        g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, ANY, ANY), 4.5, 0.01);
        g_assert_cmpfloat_with_epsilon(
            reported_s(simulation, LOOP, WAIT_CPU, since_ns - NS_PER_S, since_ns + 6 * NS_PER_S),
            4.5, 0.01);
    }
}

static void test_a_woken_thread_waits_for_the_cpu(void)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        add_phase(simulation, THREAD_RUNNING, HANDLER, 100 * MS);
        add_phase(simulation, THREAD_BLOCKED, HANDLER, 2 * NS_PER_S);
        add_phase(simulation, THREAD_RUNNABLE, HANDLER, 3 * NS_PER_S);
        add_phase(simulation, THREAD_RUNNING, HANDLER, 2 * NS_PER_S);
        play(simulation, 3);
        g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, HANDLER, WAIT_LOCK), 2, 0.001);
        g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, HANDLER, WAIT_CPU), 3, 0.001);
    }
}

static void test_an_idle_thread_is_read_and_reported_once(void)
{
    scoped(simulation) simulation = simulation_new(1);
    add_round(simulation, MS, LOOP, 100 * NS_PER_S);
    add_phase(simulation, THREAD_RUNNING, LOOP, NS_PER_S);
    play(simulation, INT32_MAX);
    g_assert_cmpuint(simulation->sink.last_stack_id, ==, 1);
    g_assert_cmpuint(simulation->reported->len, ==, 1);
    g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, LOOP, WAIT_POLL), 100, 0.001);
}

static void test_a_long_wait_does_not_lend_its_stack_to_the_next(void)
{
    for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
        scoped(simulation) simulation = simulation_new(seed);
        add_round(simulation, MS, LOOP, 2400 * MS + seed * 10 * MS);
        for (int i = 0; i < 5; i++)
            add_round(simulation, MS, LOOP_TWIN, 300 * MS);
        play(simulation, INT32_MAX);
        g_assert_cmpfloat(all_reported_s(simulation, LOOP, ANY), <,
                          true_s(simulation, LOOP) + 0.01);
    }
}

/* Each thread lives for one wait, and a sweep finds it with a chance in proportion to that. */
static void test_short_lived_threads_add_up(void)
{
    static const int lengths_ms[] = {20, 300, 700};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths_ms); i++) {
        double total_s = 0;
        for (int64_t age_ms = 5; age_ms < lengths_ms[i]; age_ms += 10) {
            scoped(simulation) simulation = simulation_new(1);
            add_round(simulation, NS_PER_US, HANDLER, lengths_ms[i] * MS);
            add_phase(simulation, THREAD_RUNNING, HANDLER, 2 * NS_PER_S);
            struct thread_ledger *ledger = &simulation->ledger;
            struct thread_state state = state_at(simulation, START_NS + age_ms * MS);
            thread_ledger_begin(ledger, &simulation->context, &state, START_NS);
            ledger->stands_for_ns = 900 * MS;
            g_assert_cmpint(thread_ledger_need(ledger, &(double){0}), !=, NEEDS_NO_STACK);
            simulation->stacks[1] = HANDLER;
            thread_ledger_set_stack(ledger, &simulation->context, 1, true);
            int64_t next_ns = (int64_t)state.seen_ns + 900 * MS;
            struct thread_watch watch = watch_until(simulation, next_ns);
            thread_ledger_end(ledger, &simulation->context, &watch, next_ns);
            total_s += all_reported_s(simulation, HANDLER, WAIT_LOCK);
        }
        /* Of 90 threads that start 10 ms apart, those were the ones that a sweep finds. */
        g_assert_cmpfloat_with_epsilon(total_s, 90 * lengths_ms[i] / 1e3, 0.01);
    }
}

static void test_stalls_without_a_stack_have_a_budget(void)
{
    scoped(simulation) simulation = simulation_new(1);
    simulation->context.spare_records = 3;
    simulation->context.spare_sums = 0;
    simulation->reads_nothing = true;
    for (int i = 0; i < 20; i++) {
        add_phase(simulation, THREAD_RUNNING, LOOP, MS);
        add_phase(simulation, THREAD_RUNNABLE, LOOP, 3 * NS_PER_S);
    }
    play(simulation, INT32_MAX);
    g_assert_cmpuint(simulation->reported->len, <, 12);
    g_assert_cmpfloat_with_epsilon(all_reported_s(simulation, ANY, WAIT_CPU), 60, 0.01);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thread-ledger/stall", test_a_stall_is_dated);
    g_test_add_func("/thread-ledger/stall-at-usual-place",
                    test_a_stall_at_the_usual_place_keeps_its_caller);
    g_test_add_func("/thread-ledger/totals", test_short_waits_add_up);
    g_test_add_func("/thread-ledger/placing", test_sums_stay_where_they_happened);
    g_test_add_func("/thread-ledger/never-sleeps", test_a_thread_that_never_sleeps_has_no_waits);
    g_test_add_func("/thread-ledger/shares", test_callers_get_their_shares);
    g_test_add_func("/thread-ledger/throttling", test_throttling_is_placed_in_time);
    g_test_add_func("/thread-ledger/woken", test_a_woken_thread_waits_for_the_cpu);
    g_test_add_func("/thread-ledger/idle", test_an_idle_thread_is_read_and_reported_once);
    g_test_add_func("/thread-ledger/long-wait",
                    test_a_long_wait_does_not_lend_its_stack_to_the_next);
    g_test_add_func("/thread-ledger/short-lived", test_short_lived_threads_add_up);
    g_test_add_func("/thread-ledger/budget", test_stalls_without_a_stack_have_a_budget);
    return g_test_run();
}
