/* Which calls the loop waits for, and which it abandons. */
#include <glib.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "daemon/os/timed-call.h"

static void tell_thread(void *data)
{
    *(pid_t *)data = gettid();
}

static bool is_served(uint32_t uid)
{
    pid_t tid = 0;
    return timed_call(uid, tell_thread, &tid, sizeof tid) && tid;
}

static void test_one_thread_serves_all(void)
{
    pid_t first = 0;
    pid_t second = 0;
    g_assert_true(timed_call(0, tell_thread, &first, sizeof first));
    g_assert_true(timed_call(1000, tell_thread, &second, sizeof second));
    g_assert_cmpint(first, !=, gettid());
    g_assert_cmpint(first, ==, second);
}

static void work(void *data)
{
    for (int64_t until_ns = clock_boot_ns() + 600 * NS_PER_MS; clock_boot_ns() < until_ns;)
        *(bool *)data = true;
}

static void test_work_is_waited_for(void)
{
    bool is_done = false;
    g_assert_true(timed_call(1000, work, &is_done, sizeof is_done));
    g_assert_true(is_done);
}

static void read_byte(void *data)
{
    g_assert_cmpint(read(*(int *)data, &(char){0}, 1), ==, 1);
}

static void test_a_stuck_call_refuses_only_its_user(void)
{
    int ends[2];
    g_assert_no_errno(pipe(ends));
    g_assert_false(timed_call(1000, read_byte, &ends[0], sizeof ends[0]));
    g_assert_false(is_served(1000));
    g_assert_true(is_served(1001));
    g_assert_cmpint(write(ends[1], "", 1), ==, 1);
    while (!is_served(1000))
        g_usleep(1000);
}

static void doze(void *)
{
    g_usleep(30000);
}

static void test_brief_sleeps_are_rationed(void)
{
    int waited_for = 0;
    while (waited_for < 200 && timed_call(2000, doze, &(char){0}, 1))
        waited_for++;
    g_assert_cmpint(waited_for, <, 200);
    g_assert_true(is_served(2001));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/impatient/one-thread", test_one_thread_serves_all);
    g_test_add_func("/impatient/work", test_work_is_waited_for);
    g_test_add_func("/impatient/stuck", test_a_stuck_call_refuses_only_its_user);
    g_test_add_func("/impatient/brief-sleeps", test_brief_sleeps_are_rationed);
    return g_test_run();
}
