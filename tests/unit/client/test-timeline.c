/* Tests a timeline's tracks, stretches, loads and peak. */
#include "client/analysis/timeline.h"
#include "client/output/text/timeline-text.h"
#include "tests/unit/client/profile-fixture.h"

#define BUCKETS 100
#define MARGIN_COLUMNS 26
#define BUCKET_NS (100 * NS_PER_MS)

static void add_in_bucket(struct fixture *fixture, const char *stack, int bucket, int64_t weight_ms)
{
    fixture_add(fixture, stack, weight_ms)->time_ns += bucket * BUCKET_NS + BUCKET_NS / 2;
}

static void test_only_a_dominant_function_names_a_stretch(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int bucket = 0; bucket < 30; bucket++) {
        g_autofree char *stack = g_strdup_printf("app;rare%d", bucket);
        add_in_bucket(fixture, stack, bucket, 1);
        add_in_bucket(fixture, "app;steady", 60 + bucket, 100);
    }
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    const GArray *stretches = ((struct track *)timeline->tracks->pdata[0])->stretches;
    g_assert_cmpuint(stretches->len, >, 0);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        g_assert_cmpint(3 * stretch->function_ns, >, stretch->total_ns);
    }
    const struct stretch *last = &g_array_index(stretches, struct stretch, stretches->len - 1);
    g_assert_cmpstr(view_function(fixture->view, last->function)->name, ==, "steady");
}

/* Adds this many samples of 1 ms to each bucket from `first` up to `end`. */
static void add_samples(struct fixture *fixture, const char *stack, int first, int end, int each)
{
    for (int bucket = first; bucket < end; bucket++)
        for (int i = 0; i < each; i++)
            add_in_bucket(fixture, stack, bucket, 1);
}

/* Returns the row of labels below the first track, in ASCII, starting at bucket 0. */
static void assert_labels(struct fixture *fixture, const char *expected)
{
    g_autofree char *text = NULL;
    size_t size;
    struct terminal terminal = {.file = open_memstream(&text, &size)};
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    struct time_axis axis = {timeline->range, true, FIXTURE_START_NS};
    timeline_text_print(&terminal, fixture->view, timeline, &axis,
                        (struct timeline_text_options){.min_percent = -1});
    fclose(terminal.file);
    char *row = strstr(text, "  pid ");
    *strchr(row, '\n') = '\0';
    g_assert_cmpstr(row + MIN(strlen(row), MARGIN_COLUMNS), ==, expected);
}

static void test_a_label_says_only_what_the_samples_support(void)
{
    scoped(fixture) fixture = fixture_new();
    add_samples(fixture, "app;work", 0, 2, 1);
    assert_labels(fixture, "");
    add_samples(fixture, "app;work", 2, 14, 1);
    assert_labels(fixture, "| work ------|");
    add_samples(fixture, "app;work", 0, 14, 2);
    assert_labels(fixture, "| work 100% -|");
    /* One sample is too few for a stretch, however heavy the sample is. */
    add_in_bucket(fixture, "app;heavy", 40, 900);
    assert_labels(fixture, "| work 100% -|");
}

static void test_a_label_stays_off_other_work(void)
{
    scoped(fixture) fixture = fixture_new();
    add_samples(fixture, "app;a_long_name", 0, 3, 20);
    assert_labels(fixture, "|-| a_long_name 100%");
    for (int bucket = 3; bucket < 30; bucket++) {
        g_autofree char *stack = g_strdup_printf("app;rare%d", bucket);
        add_in_bucket(fixture, stack, bucket, 1);
    }
    assert_labels(fixture, "");
}

/* Adds a process that lives from `start_ms` for `length_ms`, with one sample that covers all of
 * that time. */
static void add_run(struct fixture *fixture, const char *name, uint32_t pid, int64_t start_ms,
                    int64_t length_ms)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry process = {.pid = pid,
                                    .name = dictionary_add_string(dictionary, name),
                                    .start_ns = FIXTURE_START_NS + start_ms * NS_PER_MS};
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &process),
                                  .tid = pid};
    struct sample *sample = fixture_add(fixture, "any;work", length_ms);
    sample->thread = dictionary_add_thread(dictionary, &thread);
    sample->time_ns = process.start_ns + sample->weight_ns / 2;
    fixture_add_event(fixture, EVENT_EXIT, NULL, start_ms + length_ms)->process = thread.process;
}

static void test_brief_processes_are_added_up_by_name(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int i = 0; i < 2500; i++)
        add_run(fixture, "cc", 1000 + i, INT64_C(4) * i, 4);
    add_run(fixture, "cc", 10, 0, 5000);
    add_run(fixture, "ld", 11, 0, 4);
    for (enum track_kind kind = TRACK_PROCESS; kind <= TRACK_THREAD; kind++) {
        scoped(timeline) timeline = timeline_new(fixture_view(fixture), kind, BUCKETS);
        struct track **tracks = (struct track **)timeline->tracks->pdata;
        g_assert_cmpuint(timeline->tracks->len, ==, 3);
        g_assert_cmpuint(tracks[0]->count, ==, 2500);
        g_assert_null(tracks[0]->process);
        for (uint32_t i = 0; i < BUCKETS; i++)
            g_assert_cmpfloat(track_bucket(tracks[0], i).load, ==, 1);
        g_assert_cmpuint(tracks[1]->process->pid, ==, 10);
        g_assert_cmpuint(tracks[2]->process->pid, ==, 11);
    }
    scoped(timeline) every = timeline_new_of_every_thread(fixture->view);
    g_assert_cmpuint(every->tracks->len, ==, 2502);

    filters_set(fixture->filters, "pid", "1000,1001", 0, NULL);
    scoped(timeline) chosen = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    g_assert_cmpuint(chosen->tracks->len, ==, 2);
}

/* One CPU is busy for the first 4.5 s, and then there is no data. */
static void test_a_load_is_of_the_time_that_has_data(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int64_t at_ms = 5; at_ms < 4500; at_ms += 10)
        fixture_add(fixture, "app;work", 10)->time_ns += at_ms * NS_PER_MS;
    struct event *total = fixture_add_event(fixture, EVENT_TOTAL, NULL, 0);
    total->duration_ns = 10 * NS_PER_S;
    total->value = 4500 * NS_PER_MS;
    fixture_add_event(fixture, EVENT_GAP, NULL, 6000)->duration_ns = 4000 * NS_PER_MS;
    fixture_add_event(fixture, EVENT_GAP, NULL, 4500)->duration_ns = 2000 * NS_PER_MS;

    for (enum track_kind kind = TRACK_PROCESS; kind <= TRACK_NAME; kind++) {
        scoped(timeline) timeline = timeline_new(fixture_view(fixture), kind, 10);
        for (uint32_t i = 0; i < 10; i++)
            g_assert_cmpfloat_with_epsilon(track_bucket(timeline->total, i).load, i < 5, 0.02);
        g_assert_cmpint(timeline->data_ns[4], ==, 500 * NS_PER_MS);
        g_assert_cmpint(track_bucket(timeline->total, 4).cpu_ns, ==, 500 * NS_PER_MS);
    }
}

static void check_peak(struct fixture *fixture, int first, int end)
{
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    g_assert_cmpint(timeline->peak.since_ns, ==, FIXTURE_START_NS + first * BUCKET_NS);
    g_assert_cmpint(timeline->peak.until_ns, ==, FIXTURE_START_NS + end * BUCKET_NS);
}

static void test_a_peak_is_a_whole_plateau_or_a_spike_on_it(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int bucket = 10; bucket < 90; bucket++)
        add_in_bucket(fixture, "app;work", bucket, bucket == 40 ? 50 : 90 + bucket % 7);
    check_peak(fixture, 10, 90);
    add_in_bucket(fixture, "other;burst", 60, 100);
    add_in_bucket(fixture, "other;burst", 61, 100);
    check_peak(fixture, 60, 62);
}

static void add_as_thread(struct fixture *fixture, const char *name, int64_t at_ms)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct sample *sample = fixture_add(fixture, "app;work", 1);
    struct thread_entry thread = *dictionary_thread(dictionary, sample->thread);
    thread.name = dictionary_add_string(dictionary, name);
    sample->thread = dictionary_add_thread(dictionary, &thread);
    sample->time_ns += at_ms * NS_PER_MS;
}

static void test_a_thread_has_its_latest_name(void)
{
    scoped(fixture) fixture = fixture_new();
    add_as_thread(fixture, "middle", 20);
    add_as_thread(fixture, "last", 30);
    add_as_thread(fixture, "first", 10);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_THREAD, BUCKETS);
    g_assert_cmpuint(timeline->tracks->len, ==, 1);
    g_assert_cmpstr(((struct track *)timeline->tracks->pdata[0])->name, ==, "last");
}

static struct sample *add_wait(struct fixture *fixture, const char *stack, enum wait_reason reason,
                               int64_t start_ms, int64_t length_ms)
{
    struct sample *wait = fixture_add(fixture, stack, length_ms);
    wait->time_ns += start_ms * NS_PER_MS;
    wait->flags = wait_flags(reason);
    return wait;
}

static void test_buckets_have_the_waiting_that_is_not_idle(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture->profile->stalls = true;
    add_wait(fixture, "app;loop;epoll_wait@libc.so.6", WAIT_POLL, 0, 10000);
    add_wait(fixture, "app;save", WAIT_DISK, 2000, 1500)->flags |= SAMPLE_HELD;
    struct sample *sum = add_wait(fixture, "app;work", WAIT_CPU, 0, 1000);
    sum->flags |= SAMPLE_SUMMED;
    sum->span_ms = 10 * 1000;
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);

    const struct track *tracks[] = {timeline->total, timeline->tracks->pdata[0]};
    for (size_t i = 0; i < G_N_ELEMENTS(tracks); i++) {
        g_assert_cmpint(tracks[i]->off_cpu_ns, ==, 12500 * NS_PER_MS);
        g_assert_cmpint(tracks[i]->stalled_ns, ==, 2500 * NS_PER_MS);
        g_assert_cmpint(tracks[i]->reason_ns[WAIT_DISK], ==, 1500 * NS_PER_MS);
        g_assert_cmpint(tracks[i]->reason_ns[WAIT_POLL], ==, 0);
        for (uint32_t index = 0; index < BUCKETS; index++) {
            bool is_saving = index >= 20 && index < 35;
            struct bucket bucket = track_bucket(tracks[i], index);
            g_assert_cmpint(bucket.stalled_ns, ==, (is_saving ? 110 : 10) * NS_PER_MS);
            g_assert_cmpint(bucket.reason, ==, is_saving ? WAIT_DISK : WAIT_CPU);
            g_assert_cmpint(track_reason_ns(tracks[i], WAIT_CPU, index), ==, 10 * NS_PER_MS);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timeline/dominant", test_only_a_dominant_function_names_a_stretch);
    g_test_add_func("/timeline/support", test_a_label_says_only_what_the_samples_support);
    g_test_add_func("/timeline/label-place", test_a_label_stays_off_other_work);
    g_test_add_func("/timeline/brief", test_brief_processes_are_added_up_by_name);
    g_test_add_func("/timeline/load", test_a_load_is_of_the_time_that_has_data);
    g_test_add_func("/timeline/peak", test_a_peak_is_a_whole_plateau_or_a_spike_on_it);
    g_test_add_func("/timeline/thread-name", test_a_thread_has_its_latest_name);
    g_test_add_func("/timeline/stalled", test_buckets_have_the_waiting_that_is_not_idle);
    return g_test_run();
}
