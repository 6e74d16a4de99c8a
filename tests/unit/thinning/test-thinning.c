/* Tests what each level keeps exactly, and that the rest is an unbiased estimate. */
#include <math.h>

#include "daemon/thinning/level.h"
#include "daemon/thinning/thinning.h"

#define SEED 1
#define DAY_NS (86400 * NS_PER_S)
#define START_NS (20000 * DAY_NS)
#define WEIGHT_NS (10 * NS_PER_MS)

struct fixture {
    struct dictionary *dictionary;
    struct batch *batch;
    GRand *random;
};

static void set_up(struct fixture *fixture, const void *)
{
    *fixture = (struct fixture){dictionary_new(), batch_new(), g_rand_new_with_seed(SEED)};
}

static void tear_down(struct fixture *fixture, const void *)
{
    dictionary_free(fixture->dictionary);
    batch_free(fixture->batch);
    g_rand_free(fixture->random);
}

static void run(struct fixture *fixture, const void *test)
{
    ((void (*)(struct fixture *))test)(fixture);
}

static void thin(struct fixture *fixture, unsigned level, int64_t length_ns)
{
    GArray *events = fixture->batch->events;
    for (guint i = events->len; i--;)
        if (g_array_index(events, struct event, i).kind == EVENT_TOTAL)
            g_array_remove_index_fast(events, i);
    thinning_apply(fixture->batch, fixture->dictionary, level, START_NS, START_NS + length_ns);
}

static uint32_t add_thread(struct fixture *fixture, struct process_entry process, const char *name)
{
    process.name = dictionary_add_string(fixture->dictionary, name);
    struct thread_entry thread = {dictionary_add_process(fixture->dictionary, &process),
                                  .tid = process.pid};
    return dictionary_add_thread(fixture->dictionary, &thread);
}

static uint32_t add_service(struct fixture *fixture, uint32_t pid, const char *name)
{
    return add_thread(fixture, (struct process_entry){.start_ns = 1, .pid = pid}, name);
}

static uint32_t process_of(const struct fixture *fixture, uint32_t thread)
{
    return dictionary_thread(fixture->dictionary, thread)->process;
}

static uint32_t add_stack(struct fixture *fixture, uint32_t parent, uint64_t offset)
{
    return dictionary_add_stack(fixture->dictionary, parent,
                                dictionary_add_location(fixture->dictionary, 0, offset));
}

static void add_sample(struct fixture *fixture, struct sample sample)
{
    sample.time_ns += START_NS;
    sample.weight_ns = sample.weight_ns ?: WEIGHT_NS;
    g_array_append_val(fixture->batch->samples, sample);
}

static void add_event(struct fixture *fixture, struct event event)
{
    event.time_ns += START_NS;
    g_array_append_val(fixture->batch->events, event);
}

#define EACH(type, name, array)                        \
    for (struct type * (name) = (void *)(array)->data; \
         (name) < (struct type *)(array)->data + (array)->len; (name)++)
#define FOR_EACH_SAMPLE(name, fixture) EACH(sample, name, (fixture)->batch->samples)
#define FOR_EACH_EVENT(name, fixture) EACH(event, name, (fixture)->batch->events)

static int64_t *find_sums(GHashTable *table, char *key)
{
    int64_t *sums = g_hash_table_lookup(table, key);
    if (sums)
        g_free(key);
    else
        g_hash_table_insert(table, key, sums = g_new0(int64_t, 3));
    return sums;
}

/* Sums weight, samples and stolen time by all that access checks and filters depend on. */
static GHashTable *sum_strata(const struct fixture *fixture, int64_t cell_ns)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_EACH_SAMPLE (sample, fixture) {
        const struct process_entry *process =
            dictionary_process(fixture->dictionary, process_of(fixture, sample->thread));
        bool is_wait = sample->flags & SAMPLE_OFF_CPU;
        int64_t *sums = find_sums(
            table, g_strdup_printf("%u %u %u %u %u %u %x %" G_GINT64_FORMAT, process->name,
                                   process->uid, process->dumpable, process->cgroup,
                                   process->container, process->nested[0].pid_namespace,
                                   sample->flags &
                                       (SAMPLE_OFF_CPU | SAMPLE_SUSPENDED | SAMPLE_REASON_BITS),
                                   is_wait ? 0 : sample->time_ns / cell_ns));
        sums[0] += sample->weight_ns;
        sums[1] += is_wait ? 0 : sample_represents(sample);
        sums[2] += sample->stolen_us;
    }
    return table;
}

static void assert_same_sums(GHashTable *before, GHashTable *after)
{
    g_assert_cmpuint(g_hash_table_size(after), ==, g_hash_table_size(before));
    GHashTableIter each;
    void *key;
    void *sums;
    for (g_hash_table_iter_init(&each, before); g_hash_table_iter_next(&each, &key, &sums);)
        g_assert_cmpmem(g_hash_table_lookup(after, key), 3 * sizeof(int64_t), sums,
                        3 * sizeof(int64_t));
}

static void add_random_process(struct fixture *fixture, uint32_t pid, int64_t length_ns)
{
    GRand *random = fixture->random;
    int64_t start_ns = (int64_t)(g_rand_double(random) * (double)length_ns);
    int64_t life_ns =
        MIN((int64_t)pow(1e6, g_rand_double(random)) * NS_PER_MS, length_ns - start_ns);
    struct process_entry process = {
        .start_ns = START_NS + start_ns,
        .pid = pid,
        .uid = g_rand_boolean(random),
        .dumpable = g_rand_boolean(random),
        .cgroup = dictionary_add_string(fixture->dictionary, g_rand_boolean(random) ? "/a" : "/b"),
        .nested[0] = {g_rand_boolean(random), pid},
    };
    uint32_t thread = add_thread(fixture, process, g_rand_boolean(random) ? "cc" : "ld");
    add_event(fixture, (struct event){start_ns + life_ns, .kind = EVENT_EXIT,
                                      .process = process_of(fixture, thread)});
    for (int64_t at_ns = 0; at_ns < life_ns;
         at_ns += g_rand_int_range(random, 1, 900) * NS_PER_MS) {
        struct sample sample = {start_ns + at_ns,
                                g_rand_int_range(random, 1, 20000000),
                                thread,
                                add_stack(fixture, 0, g_rand_int_range(random, 0, 50)),
                                g_rand_int_range(random, 0, 9) ? 0 : SAMPLE_SUSPENDED,
                                .stolen_us = g_rand_int_range(random, 0, 300)};
        if (!g_rand_int_range(random, 0, 5)) {
            sample.flags |= wait_flags(g_rand_int_range(random, 0, 3)) |
                            (g_rand_boolean(random) ? SAMPLE_SUMMED : 0);
            sample.span_ms = sample.flags & SAMPLE_SUMMED ? g_rand_int_range(random, 0, 20000) : 0;
            sample.stolen_us = 0;
        }
        add_sample(fixture, sample);
    }
}

static void test_weight_stays_in_its_stratum_and_cell(struct fixture *fixture)
{
    const int64_t length_ns = 900 * NS_PER_S;
    for (uint32_t pid = 1; pid <= 1500; pid++)
        add_random_process(fixture, pid, length_ns);
    guint count = fixture->batch->samples->len;
    /* Each level is applied twice, as when its segments are joined. */
    for (unsigned step = 2; step < 2 * LEVEL_COUNT; step++) {
        g_autoptr(GHashTable) before = sum_strata(fixture, levels[step / 2].cell_ns);
        thin(fixture, step / 2, length_ns);
        g_autoptr(GHashTable) after = sum_strata(fixture, levels[step / 2].cell_ns);
        assert_same_sums(before, after);
    }
    g_assert_cmpuint(fixture->batch->samples->len, <, count / 20);
}

/* `main` calls `a` for 60% of the time, from many places, and else `b`. */
static uint32_t add_busy_program(struct fixture *fixture, int seconds, uint32_t *stack_of_b)
{
    uint32_t thread = add_service(fixture, 1, "busy");
    uint32_t root = add_stack(fixture, 0, 0);
    *stack_of_b = add_stack(fixture, root, 2);
    for (int64_t i = 0; i < seconds * INT64_C(1000); i++) {
        /* The period is one that a regular choice of samples would fall in step with. */
        uint32_t stack = i % 160 < 96 ? add_stack(fixture, add_stack(fixture, root, 1),
                                                  g_rand_int_range(fixture->random, 3, 500))
                                      : *stack_of_b;
        add_sample(fixture, (struct sample){i * NS_PER_MS, NS_PER_MS, thread, .stack = stack});
    }
    return thread;
}

static void test_shares_and_load_stay_close(struct fixture *fixture)
{
    uint32_t stack_of_b;
    add_busy_program(fixture, 320, &stack_of_b);
    thin(fixture, 1, 320 * NS_PER_S);
    g_assert_cmpuint(fixture->batch->samples->len, <, 320000 / 20);
    int64_t b_ns = 0;
    int64_t early_ns = 0;
    FOR_EACH_SAMPLE (sample, fixture) {
        b_ns += sample->stack == stack_of_b ? sample->weight_ns : 0;
        early_ns += sample->time_ns < START_NS + 3500 * NS_PER_MS ? sample->weight_ns : 0;
    }
    g_assert_cmpfloat_with_epsilon((double)b_ns / (320.0 * NS_PER_S), 0.4, 0.003);
    g_assert_cmpfloat_with_epsilon((double)early_ns / NS_PER_S, 3.5, 0.11);
}

static void test_rare_stacks_are_unbiased(struct fixture *fixture)
{
    const int rounds = 1000;
    uint32_t thread = add_service(fixture, 1, "busy");
    uint32_t stacks[] = {add_stack(fixture, 0, 0), add_stack(fixture, 0, 1),
                         add_stack(fixture, 0, 2)};
    int64_t rare_ns[3] = {0};
    for (int round = 0; round < rounds; round++) {
        batch_clear(fixture->batch);
        /* The first and the last stack in the tree have four samples each, and the last's are
         * heavier. */
        for (int i = 0; i < 2000; i++) {
            int which = i % 500 == 7 ? 0 : i % 500 == 300 ? 2 : 1;
            add_sample(fixture, (struct sample){(round + i) * NS_PER_MS, (which + 1) * NS_PER_MS,
                                                thread, .stack = stacks[which]});
        }
        thin(fixture, 1, 10 * NS_PER_S);
        g_assert_cmpuint(fixture->batch->samples->len, <, 250);
        FOR_EACH_SAMPLE (sample, fixture)
            rare_ns[sample->stack - stacks[0]] += sample->weight_ns;
    }
    g_assert_cmpfloat_with_epsilon((double)rare_ns[0] / rounds / NS_PER_MS, 4, 1);
    g_assert_cmpfloat_with_epsilon((double)rare_ns[2] / rounds / NS_PER_MS, 12, 1.6);
}

static void test_quiet_program_keeps_every_sample(struct fixture *fixture)
{
    uint32_t stack;
    add_busy_program(fixture, 60, &stack);
    uint32_t quiet = add_service(fixture, 2, "cron");
    for (int i = 0; i < 200; i++)
        add_sample(fixture, (struct sample){i * WEIGHT_NS, .thread = quiet, .stack = stack});
    for (unsigned level = 1; level <= 2; level++) {
        thin(fixture, level, 60 * NS_PER_S);
        int kept = 0;
        FOR_EACH_SAMPLE (sample, fixture)
            kept += sample->thread == quiet && !sample->count && sample->weight_ns == WEIGHT_NS;
        g_assert_cmpint(kept, ==, 200);
    }
}

static uint32_t add_compiler(struct fixture *fixture, uint32_t parent, uint32_t pid,
                             int64_t start_ns, int samples)
{
    g_autofree char *label = g_strdup_printf("cc1 %u.c", pid);
    struct process_entry entry = {START_NS + start_ns, START_NS + start_ns, pid, parent,
                                  .label = dictionary_add_string(fixture->dictionary, label)};
    uint32_t thread = add_thread(fixture, entry, "cc1");
    uint32_t process = process_of(fixture, thread);
    add_event(fixture, (struct event){start_ns, .kind = EVENT_START, .process = process});
    add_event(fixture, (struct event){start_ns + 1, .kind = EVENT_LOAD, .process = process,
                                      .name = dictionary_add_string(fixture->dictionary, "libc")});
    for (int i = 0; i < samples; i++)
        add_sample(fixture, (struct sample){MAX(start_ns, 0) + i * WEIGHT_NS, .thread = thread});
    return process;
}

static void test_brief_processes_become_pools(struct fixture *fixture)
{
    uint32_t make = process_of(fixture, add_service(fixture, 1, "make"));
    for (uint32_t pid = 100; pid < 1100; pid++) {
        int64_t start_ns = pid == 100 ? -NS_PER_MS : pid * 50 * NS_PER_MS;
        uint32_t process = add_compiler(fixture, make, pid, start_ns, pid == 500 ? 300 : 1);
        if (pid != 1099)
            add_event(fixture, (struct event){start_ns + 4 * NS_PER_S, .kind = EVENT_EXIT,
                                              .process = process});
    }
    thin(fixture, 1, 60 * NS_PER_S);
    thin(fixture, 1, 60 * NS_PER_S);

    uint64_t pooled = 0;
    uint64_t kept = 0;
    FOR_EACH_EVENT (event, fixture) {
        const struct process_entry *process =
            dictionary_process(fixture->dictionary, event->process);
        g_assert_cmpuint(process->parent, ==, make);
        g_assert_true(!process->pool == !!process->pid);
        if (event->kind == EVENT_START)
            *(process->pool ? &pooled : &kept) += MAX(event->value, 1);
    }
    g_assert_cmpuint(kept, ==, 32 + 2);
    g_assert_cmpuint(pooled, ==, 1000 - kept);

    /* The busiest is kept, and so are those that reach past either end. No PID has another's time.
     */
    int64_t cpu_ns[1100] = {0};
    int64_t unlabelled_ns = 0;
    FOR_EACH_SAMPLE (sample, fixture) {
        const struct process_entry *process =
            dictionary_process(fixture->dictionary, process_of(fixture, sample->thread));
        cpu_ns[process->pid] += sample->weight_ns;
        unlabelled_ns += process->pool == POOL_OF_LABELS && !process->label ? sample->weight_ns : 0;
    }
    g_assert_cmpint(cpu_ns[500], ==, 300 * WEIGHT_NS);
    g_assert_cmpint(cpu_ns[100], ==, WEIGHT_NS);
    g_assert_cmpint(cpu_ns[1099], ==, WEIGHT_NS);
    g_assert_cmpint(cpu_ns[0], ==, (int64_t)pooled * WEIGHT_NS);
    g_assert_cmpint(unlabelled_ns, ==, ((int64_t)pooled - 256) * WEIGHT_NS);
}

static void test_idle_parent_is_kept_with_its_children(struct fixture *fixture)
{
    uint32_t shell = 0;
    for (uint32_t pid = 1; pid <= 100; pid++) {
        uint32_t process = add_compiler(fixture, shell, pid, NS_PER_S, shell ? 2 : 0);
        add_event(fixture, (struct event){2 * NS_PER_S, .kind = EVENT_EXIT, .process = process});
        shell = shell ?: process;
    }
    thin(fixture, 1, 10 * NS_PER_S);
    FOR_EACH_SAMPLE (sample, fixture)
        g_assert_cmpuint(
            dictionary_process(fixture->dictionary, process_of(fixture, sample->thread))->parent,
            ==, shell);
}

static void test_process_with_a_slow_region_is_kept(struct fixture *fixture)
{
    for (uint32_t pid = 1; pid <= 100; pid++) {
        uint32_t process = add_compiler(fixture, 0, pid, NS_PER_S, pid == 1 ? 0 : 2);
        add_event(fixture, (struct event){3 * NS_PER_S, .kind = EVENT_EXIT, .process = process});
    }
    add_event(fixture, (struct event){NS_PER_S, NS_PER_S, .kind = EVENT_REGION, .process = 1});
    thin(fixture, 1, 10 * NS_PER_S);
    int real = 0;
    FOR_EACH_EVENT (event, fixture)
        real += event->kind == EVENT_REGION && !event->value && event->process == 1;
    g_assert_cmpint(real, ==, 1);
}

/* Every shell's child is pooled at first. Those pools together are busier than either process. */
static void test_busy_processes_are_still_kept_after_a_join(struct fixture *fixture)
{
    uint32_t thread = add_thread(fixture, (struct process_entry){START_NS, .pid = 2}, "game");
    uint32_t busy[] = {add_compiler(fixture, 0, 1, 0, 50), process_of(fixture, thread)};
    for (int64_t i = 0; i < 1000; i++)
        add_event(fixture, (struct event){i * NS_PER_MS, NS_PER_MS / 2, .kind = EVENT_REGION,
                                          .process = busy[1], .thread = thread});
    for (size_t i = 0; i < G_N_ELEMENTS(busy); i++)
        add_event(fixture, (struct event){NS_PER_S, .kind = EVENT_EXIT, .process = busy[i]});
    scoped(batch) joined = batch_new();
    for (uint32_t round = 1; round <= 3; round++) {
        for (uint32_t pid = 1000 * round; pid < 1000 * round + 80; pid += 2) {
            uint32_t shell = add_compiler(fixture, 0, pid, NS_PER_S, 30);
            uint32_t child = add_compiler(fixture, shell, pid + 1, NS_PER_S, 2);
            add_event(fixture, (struct event){2 * NS_PER_S, .kind = EVENT_EXIT, .process = child});
            add_event(fixture, (struct event){2 * NS_PER_S, .kind = EVENT_EXIT, .process = shell});
        }
        thin(fixture, 1, 10 * NS_PER_S);
        batch_append_kinds(joined, fixture->batch, SAMPLES_OF_CPU);
        batch_clear(fixture->batch);
    }
    batch_append_kinds(fixture->batch, joined, SAMPLES_OF_CPU);
    thin(fixture, 1, 10 * NS_PER_S);
    int kept = 0;
    FOR_EACH_EVENT (event, fixture)
        kept +=
            event->kind == EVENT_EXIT && (event->process == busy[0] || event->process == busy[1]);
    g_assert_cmpint(kept, ==, 2);
}

static void test_late_samples_count_no_process_again(struct fixture *fixture)
{
    for (uint32_t pid = 1; pid <= 50; pid++) {
        int64_t start_ns = pid == 1 ? -NS_PER_S : NS_PER_S;
        uint32_t process = add_compiler(fixture, 0, pid, start_ns, pid == 1 ? 2 : 1);
        add_event(fixture,
                  (struct event){start_ns + NS_PER_MS, .kind = EVENT_EXIT, .process = process});
    }
    thin(fixture, 1, 10 * NS_PER_S);
    uint64_t started = 0;
    FOR_EACH_EVENT (event, fixture)
        started += event->kind == EVENT_START ? MAX(event->value, 1) : 0;
    g_assert_cmpuint(started, ==, 49);
    FOR_EACH_SAMPLE (sample, fixture)
        g_assert_cmpuint(dictionary_thread(fixture->dictionary, sample->thread)->tid, !=, 1);
}

static void test_stalls_and_long_waits_keep_their_times(struct fixture *fixture)
{
    uint32_t worker = add_service(fixture, 1, "server");
    uint32_t sleeper = add_service(fixture, 2, "sleeper");
    uint32_t rest = add_stack(fixture, 0, 0);
    uint32_t lock = add_stack(fixture, 0, 1);
    for (int64_t second = 0; second < 7200; second += 2) {
        bool stalls = second == 5000;
        add_sample(fixture, (struct sample){second * NS_PER_S, (stalls ? 400 : 1500) * NS_PER_MS,
                                            worker, stalls ? lock : rest,
                                            .flags = stalls ? wait_flags(WAIT_LOCK) | SAMPLE_UNUSUAL
                                                            : wait_flags(WAIT_POLL)});
        if (second % 120 == 0)
            add_sample(fixture, (struct sample){second * NS_PER_S, 120 * NS_PER_S, sleeper, rest,
                                                .flags = wait_flags(WAIT_SLEEP)});
    }
    for (unsigned level = 1; level <= 5; level++)
        thin(fixture, level, 7200 * NS_PER_S);

    g_assert_cmpuint(fixture->batch->samples->len, <=, 12);
    uint64_t rests = 0;
    int found = 0;
    FOR_EACH_SAMPLE (wait, fixture) {
        if (wait->thread == sleeper) {
            g_assert_cmpint(wait->weight_ns, ==, 7200 * NS_PER_S);
            found += !(wait->flags & SAMPLE_SUMMED);
        } else if (wait->stack == lock) {
            g_assert_cmpint(wait->time_ns, ==, START_NS + 5000 * NS_PER_S);
            found += !(wait->flags & SAMPLE_SUMMED);
        } else {
            rests += wait->flags & SAMPLE_SUMMED ? wait->count : 1;
            g_assert_cmpint(
                cell_start_ns(wait->time_ns, levels[5].cell_ns), ==,
                cell_start_ns(wait->time_ns + sample_extent_ns(wait) - 1, levels[5].cell_ns));
        }
    }
    g_assert_cmpint(found, ==, 2);
    g_assert_cmpuint(rests, ==, 3599);
}

static void test_regions_keep_count_total_and_extremes(struct fixture *fixture)
{
    const int64_t count = 20000;
    uint32_t thread = add_service(fixture, 1, "game");
    uint32_t frame = dictionary_add_string(fixture->dictionary, "frame");
    for (int64_t i = 0; i < count; i++)
        add_event(fixture,
                  (struct event){i * 5 * NS_PER_MS, (i * 7919 % count + 1) * NS_PER_US,
                                 .kind = EVENT_REGION, .process = process_of(fixture, thread),
                                 .thread = thread, .name = frame});
    for (unsigned level = 1; level <= 4; level++)
        thin(fixture, level, 100 * NS_PER_S);

    g_assert_cmpuint(fixture->batch->events->len, <, 80);
    int64_t all = 0;
    int64_t total_ns = 0;
    int64_t above_p99 = 0;
    int extremes = 0;
    FOR_EACH_EVENT (region, fixture) {
        int64_t each = (int64_t)MAX(region->value, 1);
        all += each;
        total_ns += each * region->duration_ns;
        above_p99 += region->duration_ns > count * 99 / 100 * NS_PER_US ? each : 0;
        extremes += !region->value && (region->duration_ns == NS_PER_US ||
                                       region->duration_ns > (count - 8) * NS_PER_US);
    }
    g_assert_cmpint(all, ==, count);
    g_assert_cmpint(ABS(total_ns - count * (count + 1) / 2 * NS_PER_US), <=, 2 * count);
    g_assert_cmpint(extremes, ==, 1 + 8);
    g_assert_cmpint(ABS(above_p99 - count / 100), <, count / 300);
}

static void test_marks_and_losses_are_kept_or_counted(struct fixture *fixture)
{
    uint32_t noisy = process_of(fixture, add_service(fixture, 1, "noisy"));
    uint32_t tick = dictionary_add_string(fixture->dictionary, "tick");
    uint32_t deploy = dictionary_add_string(fixture->dictionary, "deploy");
    add_event(fixture, (struct event){0, .kind = EVENT_MARK, .name = deploy});
    add_event(fixture, (struct event){1, .kind = EVENT_MARK, .process = noisy, .name = deploy});
    for (int64_t i = 1; i <= 5000; i++) {
        add_event(fixture, (struct event){i * NS_PER_MS, .kind = EVENT_MARK, .process = noisy,
                                          .name = tick});
        add_event(fixture,
                  (struct event){i * NS_PER_MS, NS_PER_MS, 3, .kind = EVENT_LOSS, .cause = 1});
        add_event(fixture, (struct event){i * NS_PER_MS, NS_PER_MS, .kind = EVENT_GAP,
                                          .cause = GAP_SUSPENDED});
    }
    thin(fixture, 1, 10 * NS_PER_S);
    thin(fixture, 2, 10 * NS_PER_S);

    uint64_t marks = 0;
    int deploys = 0;
    int64_t last_tick_ns = 0;
    int others = 0;
    FOR_EACH_EVENT (event, fixture) {
        marks += event->kind == EVENT_THINNED ? event->value : event->kind == EVENT_MARK;
        deploys += event->name == deploy;
        last_tick_ns = MAX(last_tick_ns, event->name == tick ? event->time_ns : 0);
        if (event->kind != EVENT_LOSS && event->kind != EVENT_GAP)
            continue;
        others++;
        g_assert_cmpint(event->duration_ns, ==, 5 * NS_PER_S);
        g_assert_cmpuint(event->value, ==, event->kind == EVENT_LOSS ? 15000 : 0);
    }
    g_assert_cmpuint(fixture->batch->events->len, <, 300);
    g_assert_cmpuint(marks, ==, 5002);
    g_assert_cmpint(deploys, ==, 2);
    g_assert_cmpint(last_tick_ns, ==, START_NS + 5 * NS_PER_S);
    g_assert_cmpint(others, ==, 2);
}

static void test_count_of_marks_keeps_their_author(struct fixture *fixture)
{
    for (int i = 0; i < 400; i++)
        add_event(fixture, (struct event){i, .value = i % 2 ? 1234 : 0, .kind = EVENT_MARK});
    thin(fixture, 1, NS_PER_S);
    uint64_t left_out[2] = {0};
    FOR_EACH_EVENT (event, fixture) {
        const struct process_entry *author =
            dictionary_process(fixture->dictionary, event->process);
        if (event->kind == EVENT_THINNED)
            left_out[author->uid == 1234 && author->dumpable] += event->value;
    }
    g_assert_cmpuint(left_out[false], ==, 200 - 128);
    g_assert_cmpuint(left_out[true], ==, 200 - 128);
}

static void test_expired_processes_leave_no_trace(struct fixture *fixture)
{
    uint32_t ended = add_compiler(fixture, 0, 1, 0, 10);
    add_event(fixture, (struct event){NS_PER_S, .kind = EVENT_EXIT, .process = ended});
    uint32_t running = add_compiler(fixture, 0, 2, 0, 300);
    thinning_forget_before(fixture->batch, fixture->dictionary, START_NS + 2 * NS_PER_S);
    g_assert_cmpuint(fixture->batch->samples->len, ==, 100);
    g_assert_cmpuint(fixture->batch->events->len, ==, 2);
    FOR_EACH_EVENT (event, fixture)
        g_assert_cmpuint(event->process, ==, running);
}

static void add_test(const char *path, void (*test)(struct fixture *fixture))
{
    g_test_add(path, struct fixture, (const void *)test, set_up, run, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/thinning/weight-stays-in-its-stratum-and-cell",
             test_weight_stays_in_its_stratum_and_cell);
    add_test("/thinning/shares-and-load-stay-close", test_shares_and_load_stay_close);
    add_test("/thinning/rare-stacks-are-unbiased", test_rare_stacks_are_unbiased);
    add_test("/thinning/quiet-program-keeps-every-sample", test_quiet_program_keeps_every_sample);
    add_test("/thinning/brief-processes-become-pools", test_brief_processes_become_pools);
    add_test("/thinning/late-samples-count-no-process-again",
             test_late_samples_count_no_process_again);
    add_test("/thinning/idle-parent-is-kept-with-its-children",
             test_idle_parent_is_kept_with_its_children);
    add_test("/thinning/process-with-a-slow-region-is-kept",
             test_process_with_a_slow_region_is_kept);
    add_test("/thinning/busy-processes-are-still-kept-after-a-join",
             test_busy_processes_are_still_kept_after_a_join);
    add_test("/thinning/stalls-and-long-waits-keep-their-times",
             test_stalls_and_long_waits_keep_their_times);
    add_test("/thinning/regions-keep-count-total-and-extremes",
             test_regions_keep_count_total_and_extremes);
    add_test("/thinning/marks-and-losses-are-kept-or-counted",
             test_marks_and_losses_are_kept_or_counted);
    add_test("/thinning/count-of-marks-keeps-their-author", test_count_of_marks_keeps_their_author);
    add_test("/thinning/expired-processes-leave-no-trace", test_expired_processes_leave_no_trace);
    return g_test_run();
}
