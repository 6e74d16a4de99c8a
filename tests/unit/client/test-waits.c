/* Tests which waits count as idle, which function is blamed, and how places add up. */
#include "client/analysis/wait-places.h"
#include "client/output/text/waits-text.h"
#include "tests/unit/client/profile-fixture.h"

#define LIBC "@libc.so.6"
#define QUEUE_PY "@script:/usr/lib/python3.11/queue.py"
#define POOL_PY "@script:/usr/lib/python3.11/concurrent/futures/thread.py"
#define SOCKET_SO "@/opt/lib/python3.12/lib-dynload/_socket.cpython-312-x86_64-linux-gnu.so"

static struct sample *add_wait(struct fixture *fixture, const char *stack, enum wait_reason reason,
                               int64_t at_ms, int64_t length_ms)
{
    struct sample *wait = fixture_add(fixture, stack, length_ms);
    wait->time_ns += at_ms * NS_PER_MS;
    wait->flags = wait_flags(reason);
    return wait;
}

/* Adds 100 waits that are spread over the whole fixture. */
static struct sample *add_sum(struct fixture *fixture, const char *stack, enum wait_reason reason,
                              int64_t total_ms)
{
    struct sample *sum = add_wait(fixture, stack, reason, 0, total_ms);
    sum->flags |= SAMPLE_SUMMED;
    sum->span_ms = 10000;
    sum->count = 100;
    return sum;
}

static void move_to_thread(struct fixture *fixture, struct sample *sample, uint32_t tid)
{
    struct thread_entry thread = *dictionary_thread(fixture->profile->dictionary, sample->thread);
    thread.tid = tid;
    sample->thread = dictionary_add_thread(fixture->profile->dictionary, &thread);
}

/* `expected` has "FUNCTION REASON MS" for each place, and brackets around an idle one. */
static void assert_places(struct fixture *fixture, const char *expected)
{
    const struct view *view = fixture_view(fixture);
    scoped(wait_places) places = wait_places_new(view);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < places->places->len; i++) {
        const struct wait_place *place = &g_array_index(places->places, struct wait_place, i);
        g_string_append_printf(text, place->is_idle ? "%s(%s %s %d)" : "%s%s %s %d", i ? ", " : "",
                               view_function(view, place->function)->name,
                               wait_reason_name(place->reason), (int)(place->total_ns / NS_PER_MS));
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_the_shallowest_usual_place_is_idle(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "app;loop;next_job;pthread_cond_wait" LIBC, WAIT_LOCK, 1000);
    add_sum(fixture, "app;loop;serve;query;recv" LIBC, WAIT_NETWORK, 8000);
    add_sum(fixture, "app;loop;usleep" LIBC, WAIT_SLEEP, 100); /* too rare to be its rest */
    assert_places(fixture, "query network 8000, loop sleep 100, (next_job lock 1000)");
    g_assert_cmpint(fixture->view->summary.idle_ns, ==, 1000 * NS_PER_MS);

    filters_set(fixture->filters, "focus", "query", 0, NULL);
    assert_places(fixture, "query network 8000");
}

static void test_libraries_do_not_make_a_place(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "a;loop;pthread_cond_wait" LIBC ";common" LIBC ";futex" LIBC, WAIT_LOCK, 1000);
    add_sum(fixture, "a;loop;pthread_cond_timedwait" LIBC, WAIT_LOCK, 3000)->flags |=
        SAMPLE_UNUSUAL;
    add_sum(fixture, "a;loop;query;recv" LIBC, WAIT_NETWORK, 5000);
    add_sum(fixture, "b;main;read" LIBC, WAIT_NETWORK, 900);
    add_sum(fixture, "b;main;poll" LIBC, WAIT_POLL, 100);
    assert_places(fixture,
                  "query network 5000, main network 900, (loop lock 4000), (main poll 100)");
}

static void test_a_known_function_decides(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "a;take;__GI___pthread_mutex_lock" LIBC ";futex_wait" LIBC, WAIT_LOCK, 900);
    add_sum(fixture, "b;save;fsync" LIBC, WAIT_DISK, 800);
    add_sum(fixture, "c;reply;write" LIBC, WAIT_NETWORK, 700);
    add_sum(fixture, "d;loop;listen_on;next_client;accept4" LIBC, WAIT_NETWORK, 10);
    add_sum(fixture, "d;loop;recv" LIBC, WAIT_NETWORK, 600);
    add_sum(fixture, "e;run;uv__io_poll;epoll_pwait" LIBC, WAIT_POLL, 20);
    add_sum(fixture, "e;run;uv__io_poll;on_read;usleep" LIBC, WAIT_SLEEP, 500);
    add_sum(fixture, "bash;run;waitpid" LIBC, WAIT_CHILD, 30)->flags |= SAMPLE_UNUSUAL;
    add_sum(fixture, "f;idle;pause" LIBC, WAIT_OTHER, 400)->flags |= SAMPLE_HELD;
    assert_places(fixture, "take lock 900, save disk 800, reply network 700, loop network 600, "
                           "on_read sleep 500, idle other 400, (run child 30), "
                           "(uv__io_poll poll 20), (next_client network 10)");
}

static void test_a_rare_wait_is_no_rest(void)
{
    scoped(fixture) fixture = fixture_new();
    add_wait(fixture, "a;unusual;poll" LIBC, WAIT_POLL, 0, 10000)->flags |= SAMPLE_UNUSUAL;
    add_wait(fixture, "b;once;recv" LIBC, WAIT_NETWORK, 1000, 1000);
    add_wait(fixture, "b;once;recv" LIBC, WAIT_NETWORK, 2000, 1000);
    add_wait(fixture, "c;twice;recv" LIBC, WAIT_NETWORK, 1000, 1000);
    add_wait(fixture, "c;twice;recv" LIBC, WAIT_NETWORK, 3000, 1000);
    add_wait(fixture, "d;still;recv" LIBC, WAIT_NETWORK, 9000, 1000);
    add_sum(fixture, "e;cut", WAIT_POLL, 300)->flags |= SAMPLE_INCOMPLETE;
    add_sum(fixture, "e;loop;deeper;poll" LIBC, WAIT_POLL, 200);
    assert_places(fixture, "unusual poll 10000, once network 2000, (twice network 2000), "
                           "(still network 1000), (cut poll 300), (deeper poll 200)");
}

static void test_scripts(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "a;work@script:/app.py;get" QUEUE_PY ";sem_wait" LIBC, WAIT_LOCK, 900);
    add_sum(fixture, "b;pay@script:/app.py;sem_wait" LIBC, WAIT_LOCK, 800);
    add_sum(fixture, "c;view@script:/app.py;fetch@script:/v/site-packages/db.py;fsync" LIBC,
            WAIT_DISK, 700);
    add_sum(fixture, "d;<module>@script:/app.py;run@script:/v/site-packages/web.py;poll" LIBC,
            WAIT_POLL, 600);
    add_wait(fixture, "e;Shop.nap@script:Shop.java;java.lang.Thread.sleep@script:Thread.java",
             WAIT_LOCK, 1000, 500);
    assert_places(
        fixture,
        "pay lock 800, view disk 700, Shop.nap sleep 500, (work lock 900), (run poll 600)");
    filters_set(fixture->filters, "reason", "Sleep, disk", 0, NULL);
    assert_places(fixture, "view disk 700, Shop.nap sleep 500");
}

static void test_repeated_stalls_are_no_rest(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "a;main;tick;usleep" LIBC, WAIT_SLEEP, 2000);
    for (int64_t i = 0; i < 4; i++)
        add_wait(fixture, "a;main;ask;recv" LIBC, WAIT_NETWORK, 100 + 2200 * i, 2000);
    add_sum(fixture, "b;main;nap;usleep" LIBC, WAIT_SLEEP, 7000);
    add_wait(fixture, "b;main;result;pthread_cond_wait" LIBC, WAIT_LOCK, 1000, 3000);
    assert_places(fixture,
                  "ask network 8000, result lock 3000, (nap sleep 7000), (tick sleep 2000)");
}

static void test_python_s_own_code_is_not_the_program_s(void)
{
    scoped(fixture) fixture = fixture_new();
    add_wait(fixture, "a;call_api@script:/app.py;internal_select" SOCKET_SO ";poll" LIBC, WAIT_POLL,
             0, 900)
        ->flags |= SAMPLE_UNUSUAL;
    add_wait(fixture, "b;_worker" POOL_PY ";job@script:/app.py;usleep" LIBC, WAIT_SLEEP, 0, 800);
    add_wait(fixture, "b;_worker" POOL_PY ";sem_wait" LIBC, WAIT_LOCK, 800, 5000)->flags |=
        SAMPLE_UNUSUAL;
    assert_places(fixture, "call_api poll 900, job sleep 800, (_worker lock 5000)");
}

static void test_a_brief_wait_does_not_fold_the_idle_places(void)
{
    for (int64_t cpu_ms = 1; cpu_ms <= 1000; cpu_ms *= 1000) {
        scoped(fixture) fixture = fixture_new();
        add_wait(fixture, "a;ask;recv" LIBC, WAIT_NETWORK, 0, 9000);
        add_sum(fixture, "a;work", WAIT_CPU, cpu_ms);
        const struct view *view = fixture_view(fixture);
        scoped(wait_places) places = wait_places_new(view);
        g_autofree char *text = NULL;
        size_t size;
        struct terminal terminal = {.file = open_memstream(&text, &size)};
        waits_text_print(&terminal, view, places, &(struct waits_layout){.min_percent = -1});
        fclose(terminal.file);
        g_assert_cmpint(strstr(text, "idle in") != NULL, ==, cpu_ms == 1);
    }
}

static void test_parts_are_one_stall(void)
{
    scoped(fixture) fixture = fixture_new();
    const char *stack = "app;save;fsync" LIBC;
    add_wait(fixture, stack, WAIT_DISK, 2000, 500);
    move_to_thread(fixture, add_wait(fixture, stack, WAIT_DISK, 2500, 700), 2);
    add_wait(fixture, stack, WAIT_DISK, 1000, 1000);
    add_wait(fixture, stack, WAIT_DISK, 9700, 300);
    add_sum(fixture, stack, WAIT_DISK, 2000);
    const struct view *view = fixture_view(fixture);
    scoped(wait_places) places = wait_places_new(view);
    const struct wait_place *place = &g_array_index(places->places, struct wait_place, 0);
    g_assert_cmpuint(places->places->len, ==, 1);
    g_assert_cmpint(place->total_ns, ==, 4500 * NS_PER_MS);
    g_assert_cmpint(place->summed_ns, ==, 2000 * NS_PER_MS);
    g_assert_cmpuint(place->count, ==, 103);
    g_assert_cmpuint(place->threads, ==, 2);
    g_assert_cmpint(place->longest.start_ns, ==, FIXTURE_START_NS + NS_PER_S);
    g_assert_cmpint(place->longest.length_ns, ==, 1500 * NS_PER_MS);
    g_assert_false(place->longest.began_earlier || place->longest.is_ongoing);

    filters_set(fixture->filters, "since", "+1.6s", 0, NULL);
    g_autoptr(GArray) stalls = stalls_find(fixture_view(fixture), 5);
    const struct stall *found = (const struct stall *)stalls->data;
    g_assert_cmpuint(stalls->len, ==, 3);
    g_assert_cmpint(found[0].length_ns, ==, 900 * NS_PER_MS);
    g_assert_true(found[0].began_earlier && !found[1].is_ongoing && found[2].is_ongoing);
}

static void test_a_stall_may_go_on_in_a_gap(void)
{
    scoped(fixture) fixture = fixture_new();
    add_wait(fixture, "app;save", WAIT_DISK, 1000, 3000);
    add_wait(fixture, "app;save", WAIT_DISK, 5000, 2000);
    fixture_add_event(fixture, EVENT_GAP, NULL, 4000)->duration_ns = NS_PER_S;
    g_autoptr(GArray) stalls = stalls_find(fixture_view(fixture), 5);
    const struct stall *found = (const struct stall *)stalls->data;
    g_assert_true(found[0].is_ongoing && !found[0].began_earlier);
    g_assert_true(found[1].began_earlier && !found[1].is_ongoing);
}

static void test_a_sum_is_never_a_stall(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sum(fixture, "app;save", WAIT_DISK, 9000);
    g_autoptr(GArray) stalls = stalls_find(fixture_view(fixture), 5);
    g_assert_cmpuint(stalls->len, ==, 0);
    scoped(wait_places) places = wait_places_new(fixture->view);
    const struct stall *longest = &g_array_index(places->places, struct wait_place, 0).longest;
    g_assert_cmpint(longest->length_ns, ==, 0);
    g_assert_cmpint(longest->start_ns, ==, 0);
}

static void test_filters_say_what_they_leave_out(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;loop;work", 5);
    add_sum(fixture, "app;loop;poll" LIBC, WAIT_POLL, 9000);
    add_sum(fixture, "app;loop;work", WAIT_CPU, 20);
    filters_set(fixture->filters, "no-idle", "yes", 0, NULL);
    g_assert_true(fixture->filters->wall);
    assert_places(fixture, "work cpu 20");
    g_assert_cmpint(fixture->view->summary.cpu_ns, ==, 5 * NS_PER_MS);
    g_assert_cmpint(fixture->view->summary.idle_left_out_ns, ==, 9000 * NS_PER_MS);

    filters_set(fixture->filters, "reason", "cpu", 0, NULL);
    g_assert_cmpint(fixture_view(fixture)->summary.cpu_ns, ==, 0);
    g_assert_cmpint(fixture->view->summary.idle_left_out_ns, ==, 0);
    g_autofree char *flags = filters_describe(fixture->filters);
    g_assert_cmpstr(flags, ==, "--no-idle --reason cpu");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/waits/resting-place", test_the_shallowest_usual_place_is_idle);
    g_test_add_func("/waits/libraries", test_libraries_do_not_make_a_place);
    g_test_add_func("/waits/known-functions", test_a_known_function_decides);
    g_test_add_func("/waits/rare", test_a_rare_wait_is_no_rest);
    g_test_add_func("/waits/scripts", test_scripts);
    g_test_add_func("/waits/repeated", test_repeated_stalls_are_no_rest);
    g_test_add_func("/waits/python", test_python_s_own_code_is_not_the_program_s);
    g_test_add_func("/waits/brief", test_a_brief_wait_does_not_fold_the_idle_places);
    g_test_add_func("/waits/parts", test_parts_are_one_stall);
    g_test_add_func("/waits/gaps", test_a_stall_may_go_on_in_a_gap);
    g_test_add_func("/waits/sums", test_a_sum_is_never_a_stall);
    g_test_add_func("/waits/filters", test_filters_say_what_they_leave_out);
    return g_test_run();
}
