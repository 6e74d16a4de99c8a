/* Replays a recording of replay/program.s from the rings into history, and reads history back. */
#include "tests/unit/pipeline/replay/fixture.h"

#define SAMPLE_COUNT 12

static const char all_stacks[] =
    "2/program _start:11;main:21;parse:31 2x 2ms\n"
    "2/program _start:11;main:21;parse:32;leaf:41 2x 4ms\n"
    "2/program _start:11;main:22;large_frame:51;far_first:81;far_second:91 2x 6ms\n"
    "2/program _start:11;main:26;leaf:41 2x 4ms\n"
    "3/program _start:11;main:24;in_child:61 2x 8ms\n"
    "3/program _start:12;after_exec:71 2x 10ms\n";

/* The processes have exited by the time that the first unwind rule arrives. */
static void test_all_at_once(struct fixture *fixture, const void *)
{
    fixture_play(fixture);
    fixture_finish(fixture);
    scoped(answer) answer = fixture_answer(fixture);
    g_assert_cmpstr(answer->stacks, ==, all_stacks);
    g_assert_cmpuint(answer->stolen_us, ==, 34);
    g_assert_cmpuint(fixture_counts(fixture).taken, ==, SAMPLE_COUNT);
    g_assert_cmpuint(fixture_counts(fixture).incomplete, ==, 0);
}

static void test_event_by_event(struct fixture *fixture, const void *)
{
    fixture_start_playing(fixture);
    for (int step = 0; step < 50; step++) {
        fixture_advance(fixture, 10 * NS_PER_MS);
        fixture_finish(fixture);
        answer_free(fixture_answer(fixture));
    }
    scoped(answer) answer = fixture_answer(fixture);
    g_assert_cmpstr(answer->stacks, ==, all_stacks);
    /* The first process has no name at its start, because its parent is not in the recording. */
    g_assert_cmpstr(answer->events, ==,
                    "    10 start 2/\n"
                    "    30 exec 2/program\n"
                    "    40 load 2/program program\n"
                    "    60 first-run 2/program program\n"
                    "   120 load 3/program program\n"
                    "   120 start 3/program by 2/program\n"
                    "   140 first-run 3/program program\n"
                    "   160 exec 3/program\n"
                    "   170 load 3/program program\n"
                    "   190 first-run 3/program program\n"
                    "   210 exit 3/program\n"
                    "   240 exit 2/program\n");
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    fixture_add_test("/replay/all-at-once", test_all_at_once);
    fixture_add_test("/replay/event-by-event", test_event_by_event);
    return g_test_run();
}
