#include <semaphore.h>

#include "daemon/os/blocking-pool.h"

#define STUCK_JOBS 10
#define MANY_LANES 600

struct outcomes {
    unsigned finished;
    unsigned overran;
};

static void wait_for(void *semaphore)
{
    sem_wait(semaphore);
}

static void keep(void *data G_GNUC_UNUSED)
{
}

static void count(void *context, void *data)
{
    struct outcomes *outcomes = context;
    outcomes->finished += data != NULL;
    outcomes->overran += data == NULL;
}

static void test_stuck_lane(void)
{
    static const struct job_type stuck = {wait_for, count, keep, 1};
    static const struct job_type quick = {keep, count, keep, 60};
    static sem_t never;
    sem_init(&never, 0, 0);
    sd_event *loop;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    struct blocking_pool *pool = blocking_pool_new(loop, NULL);

    struct outcomes outcomes = {0};
    for (int i = 0; i < STUCK_JOBS; i++)
        blocking_pool_start(pool, 1, &stuck, &never, &outcomes);
    blocking_pool_start(pool, 2, &quick, &never, &outcomes);
    while (outcomes.finished + outcomes.overran < STUCK_JOBS + 1)
        g_assert_cmpint(sd_event_run(loop, 60 * G_USEC_PER_SEC), >, 0);
    g_assert_cmpuint(outcomes.finished, ==, 1);
    g_assert_cmpint(sd_event_run(loop, 1200000), ==, 0);

    blocking_pool_free(pool);
    sd_event_unref(loop);
}

static void test_more_lanes_than_threads(void)
{
    static const struct job_type quick = {keep, count, keep, 60};
    sd_event *loop;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    struct blocking_pool *pool = blocking_pool_new(loop, NULL);

    struct outcomes outcomes = {0};
    for (unsigned lane = 0; lane < MANY_LANES; lane++)
        blocking_pool_start(pool, lane, &quick, &outcomes, &outcomes);
    while (outcomes.finished + outcomes.overran < MANY_LANES)
        g_assert_cmpint(sd_event_run(loop, 60 * G_USEC_PER_SEC), >, 0);
    g_assert_cmpuint(outcomes.overran, ==, 0);

    blocking_pool_free(pool);
    sd_event_unref(loop);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/background/stuck-lane", test_stuck_lane);
    g_test_add_func("/background/more-lanes-than-threads", test_more_lanes_than_threads);
    return g_test_run();
}
