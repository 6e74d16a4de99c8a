/* The blocking pool: stuck jobs delay only their own queue, and ordered queues keep their order. */
#include <semaphore.h>
#include <signal.h>

#include "daemon/os/blocking-pool.h"

#define STUCK_JOBS 10
#define MANY_QUEUES 600
#define ORDERED_JOBS 200
#define LONG_MS 60000

struct fixture {
    sd_event *loop;
    struct blocking_pool *pool;
    unsigned finished;
    unsigned failed;
};

static void set_up(struct fixture *fixture, const void *)
{
    g_assert_cmpint(sd_event_new(&fixture->loop), >=, 0);
    fixture->pool = blocking_pool_new(fixture->loop, NULL);
}

static void tear_down(struct fixture *fixture, const void *)
{
    g_clear_pointer(&fixture->pool, blocking_pool_free);
    sd_event_unref(fixture->loop);
}

static void run_until_ended(struct fixture *fixture, unsigned count)
{
    while (fixture->finished + fixture->failed < count)
        g_assert_cmpint(sd_event_run(fixture->loop, LONG_MS * UINT64_C(1000)), >, 0);
}

static void wait_for(void *semaphore)
{
    sem_wait(semaphore);
}

static void do_nothing(void *)
{
}

static void count(void *context, void *data)
{
    struct fixture *fixture = context;
    fixture->finished += data != NULL;
    fixture->failed += data == NULL;
}

static const struct queue_type ordered_queue = {.max_threads = 1};
static const struct job_type quick = {do_nothing, count, do_nothing, 60, NULL};
static const struct job_type unlimited = {wait_for, count, do_nothing, 0, &ordered_queue};

static void test_stuck_queue(struct fixture *fixture, const void *)
{
    static const struct job_type stuck = {wait_for, count, do_nothing, 1, NULL};
    static sem_t released;
    sem_init(&released, 0, 0);
    blocking_pool_start(fixture->pool, 1, &unlimited, &released, fixture);
    for (int i = 0; i < STUCK_JOBS; i++)
        blocking_pool_start(fixture->pool, 1, &stuck, &released, fixture);
    blocking_pool_start(fixture->pool, 2, &quick, fixture, fixture);
    run_until_ended(fixture, STUCK_JOBS + 1);
    g_assert_cmpuint(fixture->finished, ==, 1);
    /* Stuck jobs cause no wake-ups, and the job with no time limit is not abandoned. */
    g_assert_cmpint(sd_event_run(fixture->loop, 1200000), ==, 0);

    for (int i = 0; i < STUCK_JOBS + 1; i++)
        sem_post(&released);
    run_until_ended(fixture, STUCK_JOBS + 2);
    g_assert_cmpuint(fixture->finished, ==, 2);
}

static void test_more_queues_than_threads(struct fixture *fixture, const void *)
{
    static const struct job_type held = {wait_for, count, do_nothing, 60, NULL};
    static sem_t released;
    sem_init(&released, 0, 0);
    for (unsigned key = 0; key < MANY_QUEUES; key++)
        blocking_pool_start(fixture->pool, key, &held, &released, fixture);
    for (unsigned key = 0; key < MANY_QUEUES; key++)
        sem_post(&released);
    run_until_ended(fixture, MANY_QUEUES);
    g_assert_cmpuint(fixture->failed, ==, 0);
}

static void test_stuck_jobs_leave_a_type_its_own_threads(struct fixture *fixture, const void *)
{
    static const struct queue_type own = {.max_threads = 1, .max_threads_in_all = 1};
    static const struct job_type quick_with_own = {do_nothing, count, do_nothing, 60, &own};
    static const struct job_type stuck = {wait_for, count, do_nothing, 1, NULL};
    static sem_t released;
    sem_init(&released, 0, 0);
    for (unsigned key = 0; key < MANY_QUEUES; key++)
        blocking_pool_start(fixture->pool, key, &stuck, &released, fixture);
    run_until_ended(fixture, MANY_QUEUES);
    blocking_pool_start(fixture->pool, MANY_QUEUES, &quick, fixture, fixture);
    run_until_ended(fixture, MANY_QUEUES + 1);
    g_assert_cmpuint(fixture->finished, ==, 0);

    blocking_pool_start(fixture->pool, 0, &quick_with_own, fixture, fixture);
    run_until_ended(fixture, MANY_QUEUES + 2);
    g_assert_cmpuint(fixture->finished, ==, 1);
    for (unsigned key = 0; key < MANY_QUEUES; key++)
        sem_post(&released);
}

static void test_limit_for_all_queues_of_a_type(struct fixture *fixture, const void *)
{
    static const struct queue_type pair = {.max_threads = 1, .max_threads_in_all = 2};
    static const struct job_type held = {wait_for, count, do_nothing, 0, &pair};
    static const struct job_type third = {do_nothing, count, do_nothing, 0, &pair};
    static sem_t released;
    sem_init(&released, 0, 0);
    blocking_pool_start(fixture->pool, 1, &held, &released, fixture);
    blocking_pool_start(fixture->pool, 2, &held, &released, fixture);
    blocking_pool_start(fixture->pool, 3, &third, fixture, fixture);
    g_assert_false(blocking_pool_drain(fixture->pool, &pair, 3, 200));

    sem_post(&released);
    g_assert_true(blocking_pool_drain(fixture->pool, &pair, 3, LONG_MS));
    sem_post(&released);
    run_until_ended(fixture, 3);
    g_assert_cmpuint(fixture->failed, ==, 0);
}

struct step {
    unsigned number;
    unsigned *next; /* shared by all steps, with no lock */
    pid_t tid;
};

static void run_step(void *data)
{
    struct step *step = data;
    g_assert_cmpuint((*step->next)++, ==, step->number);
    step->tid = gettid();
}

static void finish_step(void *context, void *data)
{
    g_assert_cmpuint(((struct fixture *)context)->finished++, ==, ((struct step *)data)->number);
}

static void test_order_and_drain(struct fixture *fixture, const void *)
{
    static const struct job_type type = {run_step, finish_step, do_nothing, 0, &ordered_queue};
    static sem_t released;
    sem_init(&released, 0, 0);
    blocking_job_cancel(blocking_pool_start(fixture->pool, 1, &unlimited, &released, NULL));
    unsigned next = 0;
    struct step steps[ORDERED_JOBS];
    for (unsigned i = 0; i < ORDERED_JOBS; i++) {
        steps[i] = (struct step){.number = i, .next = &next};
        blocking_pool_start(fixture->pool, 1, &type, &steps[i], fixture);
    }
    blocking_pool_start(fixture->pool, 1, &quick, fixture, fixture);
    g_assert_false(blocking_pool_drain(fixture->pool, &ordered_queue, 1, 10));
    g_assert_cmpuint(blocking_pool_count(fixture->pool, &ordered_queue, 1), ==, ORDERED_JOBS + 1);
    g_assert_cmpuint(blocking_pool_count(fixture->pool, &ordered_queue, 2), ==, 0);

    sem_post(&released);
    g_assert_true(blocking_pool_drain(fixture->pool, &ordered_queue, 1, LONG_MS));
    /* The job in the other queue has not been finished. */
    g_assert_cmpuint(fixture->finished, ==, ORDERED_JOBS);
    g_assert_cmpuint(blocking_pool_count_all(fixture->pool, &ordered_queue), ==, 0);

    /* One thread ran every step, and it ends once it is idle. */
    g_assert_cmpint(steps[0].tid, ==, steps[ORDERED_JOBS - 1].tid);
    while (tgkill(getpid(), steps[0].tid, 0) == 0)
        g_usleep(10000);
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static void test_unlimited_jobs_outlive_the_pool(struct fixture *fixture, const void *)
{
    static const struct job_type last = {post, count, do_nothing, 0, &ordered_queue};
    static sem_t released;
    static sem_t has_run;
    sem_init(&released, 0, 0);
    sem_init(&has_run, 0, 0);
    blocking_pool_start(fixture->pool, 1, &unlimited, &released, fixture);
    blocking_pool_start(fixture->pool, 1, &last, &has_run, fixture);
    g_clear_pointer(&fixture->pool, blocking_pool_free);
    sem_post(&released);
    sem_wait(&has_run);
    g_assert_cmpint(sd_event_run(fixture->loop, 0), ==, 0);
    g_assert_cmpuint(fixture->finished + fixture->failed, ==, 0);
}

static void note_thread(void *tid)
{
    *(pid_t *)tid = gettid();
}

static bool is_served(struct fixture *fixture, uint64_t key)
{
    static const struct job_type type = {.run = note_thread, .free = g_free};
    g_autofree pid_t *tid = blocking_pool_call(fixture->pool, key, &type, g_new0(pid_t, 1));
    return tid && *tid && *tid != gettid();
}

static void work(void *is_done)
{
    for (int64_t until_us = g_get_monotonic_time() + 600000; g_get_monotonic_time() < until_us;)
        *(bool *)is_done = true;
}

static void test_call_waits_for_work(struct fixture *fixture, const void *)
{
    static const struct job_type type = {.run = work, .free = do_nothing};
    bool is_done = false;
    g_assert_nonnull(blocking_pool_call(fixture->pool, 1, &type, &is_done));
    g_assert_true(is_done);
}

static void test_stuck_call_refuses_only_its_key(struct fixture *fixture, const void *)
{
    static const struct job_type type = {.run = wait_for, .free = do_nothing};
    static sem_t released;
    sem_init(&released, 0, 0);
    g_assert_null(blocking_pool_call(fixture->pool, 1, &type, &released));
    g_assert_false(is_served(fixture, 1));
    g_assert_true(is_served(fixture, 2));
    sem_post(&released);
    while (!is_served(fixture, 1))
        g_usleep(1000);
}

static void doze(void *)
{
    g_usleep(30000);
}

static void test_brief_sleeps_are_rate_limited(struct fixture *fixture, const void *)
{
    static const struct job_type type = {.run = doze, .free = do_nothing};
    int waited_for = 0;
    while (waited_for < 200 && blocking_pool_call(fixture->pool, 1, &type, fixture))
        waited_for++;
    g_assert_cmpint(waited_for, <, 200);
    g_assert_true(is_served(fixture, 2));
}

#define ADD(name, test) \
    g_test_add("/blocking-pool/" name, struct fixture, NULL, set_up, test, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("stuck-queue", test_stuck_queue);
    ADD("more-queues-than-threads", test_more_queues_than_threads);
    ADD("own-threads", test_stuck_jobs_leave_a_type_its_own_threads);
    ADD("limit-for-a-type", test_limit_for_all_queues_of_a_type);
    ADD("order-and-drain", test_order_and_drain);
    ADD("unlimited-jobs-outlive-the-pool", test_unlimited_jobs_outlive_the_pool);
    ADD("call-waits-for-work", test_call_waits_for_work);
    ADD("stuck-call", test_stuck_call_refuses_only_its_key);
    ADD("brief-sleeps", test_brief_sleeps_are_rate_limited);
    return g_test_run();
}
