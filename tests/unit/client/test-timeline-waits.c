/* Tests how a timeline draws and lists stalls. */
#include "client/output/text/timeline-text.h"
#include "tests/unit/client/profile-fixture.h"

#define BUCKETS 50

static struct fixture *history_new(void)
{
    struct fixture *fixture = fixture_new();
    fixture->profile->wall = fixture->profile->stalls = true;
    return fixture;
}

static struct sample *add_wait(struct fixture *fixture, const char *stack, enum wait_reason reason,
                               int64_t start_ms, int64_t length_ms)
{
    struct sample *wait = fixture_add(fixture, stack, length_ms);
    wait->time_ns += start_ms * NS_PER_MS;
    wait->flags = wait_flags(reason);
    return wait;
}

static void add_idle(struct fixture *fixture, const char *process)
{
    g_autofree char *stack = g_strconcat(process, ";loop;accept@libc.so.6", NULL);
    add_wait(fixture, stack, WAIT_NETWORK, 0, 10000);
}

static void move_to_thread(struct fixture *fixture, struct sample *sample, uint32_t tid)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct thread_entry thread = *dictionary_thread(dictionary, sample->thread);
    thread.tid = tid;
    sample->thread = dictionary_add_thread(dictionary, &thread);
}

/* Draws in ASCII, without colour. A column is 200 ms. */
static char *draw(struct fixture *fixture)
{
    char *text = NULL;
    size_t size;
    struct terminal terminal = {.file = open_memstream(&text, &size)};
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    timeline_text_find_stalls(timeline, fixture->view);
    struct time_axis axis = {timeline->range, true, FIXTURE_START_NS};
    timeline_text_print(&terminal, fixture->view, timeline, &axis,
                        (struct timeline_text_options){-1, " -i a.profd", 0});
    fclose(terminal.file);
    return text;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        g_error("no '%s' in:\n%s", part, text);
}

static void test_a_stall_is_drawn_and_listed(void)
{
    scoped(fixture) fixture = history_new();
    add_idle(fixture, "app");
    move_to_thread(fixture, add_wait(fixture, "app;save;fsync@libc.so.6", WAIT_DISK, 2000, 1600),
                   7);
    g_autofree char *text = draw(fixture);
    assert_has(text, "  disk wait             1           ********\n");
    assert_has(text, "stall 1            1.60 s           ======== save\n");
    assert_has(text, "  disk wait        1.60 s           ~~~~~~~~\n");
    assert_has(text, "1  +2.000s  1.60 s  disk wait in save, app\n"
                     "   profctl tree -i a.profd --wall --tid 7 --since +2.000s --until +3.600s\n");
    assert_has(text, "--since +0.400s --until +5.200s\n");
    g_assert_null(strstr(text, "network"));
    g_assert_null(strstr(text, "accept"));
}

static void test_idle_waits_are_drawn_for_a_chosen_process(void)
{
    scoped(fixture) fixture = history_new();
    add_idle(fixture, "sleeper");
    g_autofree char *machine = draw(fixture);
    g_assert_null(strstr(machine, "sleeper"));
    assert_has(machine, "Only in the total: 1 process");

    filters_set(fixture->filters, "process", "sleeper", 0, NULL);
    g_autofree char *chosen = draw(fixture);
    assert_has(chosen, "  all waiting      10.0 s ~~~~");
    assert_has(chosen, "| accept 100%");
}

static void test_idle_waits_do_not_rank_tracks(void)
{
    scoped(fixture) fixture = history_new();
    add_idle(fixture, "pool");
    fixture_add(fixture, "pool;work", 10);
    fixture_add(fixture, "busy;work", 100);
    add_wait(fixture, "stuck;save", WAIT_DISK, 0, 1000);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    const char *const names[] = {"stuck", "busy", "pool"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpstr(((struct track *)timeline->tracks->pdata[i])->name, ==, names[i]);
    g_assert_cmpuint(timeline_count_above(timeline, 5), ==, 2);
}

static void test_a_stalled_track_is_drawn_among_busier_ones(void)
{
    scoped(fixture) fixture = history_new();
    for (int i = 0; i < 12; i++) {
        g_autofree char *stack = g_strdup_printf("busy%d;work", i);
        fixture_add(fixture, stack, 5000);
    }
    add_wait(fixture, "stuck;save", WAIT_DISK, 2000, 1000);
    g_autofree char *text = draw(fixture);
    assert_has(text, "\nstuck ");
    assert_has(text, "Only in the total: 2 processes");
}

static void test_a_sum_is_not_named_as_a_stall(void)
{
    scoped(fixture) fixture = history_new();
    struct sample *sum = add_wait(fixture, "app;save", WAIT_DISK, 0, 4000);
    sum->flags |= SAMPLE_SUMMED;
    sum->span_ms = 10 * 1000;
    g_autofree char *text = draw(fixture);
    assert_has(text,
               "  disk wait        4.00 s ,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,\n");
    g_assert_null(strstr(text, "stall 1"));
    g_assert_null(strstr(text, "save"));
}

static void test_threads_that_stall_together_are_listed_once(void)
{
    scoped(fixture) fixture = history_new();
    for (int i = 0; i < 20; i++)
        move_to_thread(fixture, add_wait(fixture, "app;save", WAIT_DISK, 1000 + i, 2000 - i),
                       100 + i);
    move_to_thread(fixture, add_wait(fixture, "app;save", WAIT_DISK, 9000, 5000), 100);
    g_autofree char *text = draw(fixture);
    assert_has(text, "1  +1.000s  2.00 s  disk wait in save, app; 19 more like it meanwhile\n");
    assert_has(text, "2  +9.000s  >1.00 s  disk wait in save, app; it had not ended\n");
    g_assert_null(strstr(text, "stall 3"));
}

static void test_a_recurring_wait_leaves_room_for_others(void)
{
    scoped(fixture) fixture = history_new();
    for (int64_t i = 0; i < 8; i++)
        add_wait(fixture, "app;save", WAIT_DISK, 1000 * i + 10, 900);
    add_wait(fixture, "app;load", WAIT_DISK, 9000, 300);
    g_autofree char *text = draw(fixture);
    assert_has(text, "4  +3.010s  900 ms  disk wait in save, app\n");
    assert_has(text, "5  +9.000s  300 ms  disk wait in load, app\n");
}

static void test_totals_get_their_waits_from_another_profile(void)
{
    scoped(fixture) totals = fixture_new();
    struct event *total = fixture_add_event(totals, EVENT_TOTAL, NULL, 0);
    total->duration_ns = 10 * NS_PER_S;
    total->value = 3 * NS_PER_S;
    total->process = fixture_process(totals, "app", 0);
    scoped(fixture) waits = history_new();
    add_wait(waits, "other;load", WAIT_PAGE, 0, 400);
    uint32_t thread = add_wait(waits, "app;save", WAIT_DISK, 2000, 1000)->thread;

    scoped(timeline) timeline =
        timeline_new_of_totals(fixture_view(waits), totals->profile, BUCKETS);
    g_assert_cmpuint(timeline->tracks->len, ==, 2);
    const struct track *app = timeline_track_of(timeline, thread);
    g_assert_cmpint(app->cpu_ns, ==, 3 * NS_PER_S);
    g_assert_cmpint(app->stalled_ns, ==, NS_PER_S);
    g_assert_cmpint(track_bucket(app, 10).reason, ==, WAIT_DISK);
    g_assert_cmpint(timeline->total->stalled_ns, ==, 1400 * NS_PER_MS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timeline-waits/stall", test_a_stall_is_drawn_and_listed);
    g_test_add_func("/timeline-waits/idle", test_idle_waits_are_drawn_for_a_chosen_process);
    g_test_add_func("/timeline-waits/order", test_idle_waits_do_not_rank_tracks);
    g_test_add_func("/timeline-waits/crowded", test_a_stalled_track_is_drawn_among_busier_ones);
    g_test_add_func("/timeline-waits/sum", test_a_sum_is_not_named_as_a_stall);
    g_test_add_func("/timeline-waits/alike", test_threads_that_stall_together_are_listed_once);
    g_test_add_func("/timeline-waits/recurring", test_a_recurring_wait_leaves_room_for_others);
    g_test_add_func("/timeline-waits/totals", test_totals_get_their_waits_from_another_profile);
    return g_test_run();
}
