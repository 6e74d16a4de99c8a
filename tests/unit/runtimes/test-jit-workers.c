/* Tests which processes get a worker. The event loop never runs, so no worker really starts. */
#include "common/clock.h"
#include "daemon/modules/memory-budget.h"
#include "daemon/runtimes/jit/jit-workers.h"

#define BUSY_NS NS_PER_S

struct fixture {
    struct module_services services;
    struct memory_budget budget;
    struct jit_workers *workers;
    struct jit_client clients[3 * JIT_WORKERS_MAX];
    size_t count;
};

static void on_ended(struct jit_client *, enum worker_end reason)
{
    g_assert_cmpint(reason, ==, WORKER_END_DISMISSED);
}

static void set_up(struct fixture *fixture, const void *)
{
    g_assert_cmpint(sd_event_new(&fixture->services.loop), >=, 0);
    fixture->services.pool = blocking_pool_new(fixture->services.loop, NULL);
    fixture->services.budget = &fixture->budget;
    fixture->workers = jit_workers_new(&fixture->services);
}

static void tear_down(struct fixture *fixture, const void *)
{
    for (size_t i = 0; i < fixture->count; i++)
        jit_client_release(&fixture->clients[i]);
    g_assert_cmpuint(fixture->budget.consumers[MEMORY_JIT_WORKERS].held_bytes, ==, 0);
    jit_workers_free(fixture->workers);
    blocking_pool_free(fixture->services.pool);
    sd_event_unref(fixture->services.loop);
}

static void ask(struct fixture *fixture, size_t count, uint32_t uid, int64_t cpu_ns)
{
    static const struct jit_client_type type = {.ended = on_ended};
    for (size_t i = 0; i < count; i++) {
        struct jit_client *client = &fixture->clients[fixture->count++];
        *client = (struct jit_client){&type, uid, cpu_ns};
        jit_workers_acquire(fixture->workers, client, &(struct identity){.uid = uid});
    }
}

static size_t count_of(const struct fixture *fixture, uint32_t uid, int64_t cpu_ns)
{
    size_t count = 0;
    for (const struct jit_client *each = fixture->clients; each < fixture->clients + fixture->count;
         each++)
        count += each->worker && each->uid == uid && each->recent_cpu_ns == cpu_ns;
    return count;
}

static void test_equal_shares(struct fixture *fixture, const void *)
{
    ask(fixture, JIT_WORKERS_MAX, 1, 10 * BUSY_NS);
    g_assert_cmpuint(count_of(fixture, 1, 10 * BUSY_NS), ==, JIT_WORKERS_MAX);
    ask(fixture, JIT_WORKERS_MAX, 2, BUSY_NS);
    ask(fixture, JIT_WORKERS_MAX, 3, 100 * BUSY_NS);
    g_assert_cmpuint(count_of(fixture, 1, 10 * BUSY_NS), ==, JIT_WORKERS_MAX / 3);
    g_assert_cmpuint(count_of(fixture, 2, BUSY_NS), ==, JIT_WORKERS_MAX / 3);
    g_assert_cmpuint(count_of(fixture, 3, 100 * BUSY_NS), ==, JIT_WORKERS_MAX / 3);
}

static void test_busiest_first(struct fixture *fixture, const void *)
{
    ask(fixture, JIT_WORKERS_MAX / 2, 1, BUSY_NS);
    ask(fixture, JIT_WORKERS_MAX / 2 - 1, 2, 2 * BUSY_NS);
    ask(fixture, 1, 2, BUSY_NS);
    ask(fixture, 1, 2, 3 * BUSY_NS);
    ask(fixture, 1, 2, 3 * BUSY_NS); /* is not enough busier than those that are left */
    g_assert_cmpuint(count_of(fixture, 1, BUSY_NS), ==, JIT_WORKERS_MAX / 2);
    g_assert_cmpuint(count_of(fixture, 2, BUSY_NS), ==, 0);
    g_assert_cmpuint(count_of(fixture, 2, 3 * BUSY_NS), ==, 1);
}

static void test_idle(struct fixture *fixture, const void *)
{
    int64_t start_ns = clock_boot_ns();
    ask(fixture, 1, 1, BUSY_NS);
    jit_workers_sweep(fixture->workers, start_ns + 59 * NS_PER_S);
    g_assert_cmpuint(count_of(fixture, 1, BUSY_NS), ==, 1);
    jit_workers_sweep(fixture->workers, clock_boot_ns() + 61 * NS_PER_S);
    g_assert_cmpuint(count_of(fixture, 1, BUSY_NS), ==, 0);
}

static void test_budget(struct fixture *fixture, const void *)
{
    ask(fixture, 4, 1, BUSY_NS);
    ask(fixture, 2, 1, 2 * BUSY_NS);
    size_t all_bytes = memory_budget_room(&fixture->budget, MEMORY_DAEMON);
    memory_budget_hold(&fixture->budget, MEMORY_DAEMON, all_bytes - 2 * JIT_WORKER_BYTES);
    ask(fixture, 1, 1, BUSY_NS);
    g_assert_cmpuint(count_of(fixture, 1, BUSY_NS), ==, 0);
    g_assert_cmpuint(count_of(fixture, 1, 2 * BUSY_NS), ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/workers/equal-shares", struct fixture, NULL, set_up, test_equal_shares, tear_down);
    g_test_add("/workers/busiest", struct fixture, NULL, set_up, test_busiest_first, tear_down);
    g_test_add("/workers/idle", struct fixture, NULL, set_up, test_idle, tear_down);
    g_test_add("/workers/budget", struct fixture, NULL, set_up, test_budget, tear_down);
    return g_test_run();
}
