/* How memory and workers' turns are shared among consumers and users. */
#include "daemon/symbolize/copy-cache.h"
#include "daemon/symbolize/turn-queue.h"

#define MIB ((size_t)1 << 20)
#define HOG 1000
#define OTHER 1001

struct copy {
    struct copy_cache *cache;
    struct copy_charge charge;
    bool is_evicted;
};

static void evict(void *owner)
{
    struct copy *copy = owner;
    copy->is_evicted = true;
    copy_cache_refund(copy->cache, &copy->charge, SIZE_MAX);
}

static bool add(struct copy *copy, struct copy_cache *cache, uint32_t uid, size_t bytes)
{
    *copy = (struct copy){.cache = cache, .charge = {.uid = uid, .evict = evict, .owner = copy}};
    return copy_cache_charge(cache, &copy->charge, bytes, true);
}

static void test_a_full_cache_makes_room_for_a_smaller_user(void)
{
    struct memory_budget budget = {0};
    struct copy_cache *cache = copy_cache_new(&budget);
    struct copy copies[4];
    g_assert_true(add(&copies[0], cache, HOG, 40 * MIB));
    g_assert_true(add(&copies[1], cache, HOG, 50 * MIB));
    g_assert_false(add(&copies[2], cache, HOG, 10 * MIB));
    copy_cache_touch(cache, &copies[0].charge);
    g_assert_true(add(&copies[2], cache, OTHER, 10 * MIB));
    g_assert_true(copies[1].is_evicted && !copies[0].is_evicted);
    g_assert_false(add(&copies[3], cache, OTHER, 60 * MIB));
    g_assert_cmpuint(copy_cache_bytes(cache), ==, 50 * MIB);
    copy_cache_free(cache);
}

static void stop_lines(void *budget, size_t)
{
    memory_budget_hold(budget, MEMORY_LINES_WORKER, 0);
}

static void test_lines_and_then_copies_make_room_for_symbols(void)
{
    struct memory_budget budget = {0};
    const size_t *lines_bytes = &budget.consumers[MEMORY_LINES_WORKER].held_bytes;
    struct copy_cache *cache = copy_cache_new(&budget);
    memory_budget_join(&budget, MEMORY_LINES_WORKER, stop_lines, &budget);
    struct copy copies[2];
    g_assert_true(add(&copies[0], cache, HOG, 40 * MIB));
    g_assert_true(add(&copies[1], cache, HOG, 40 * MIB));
    memory_budget_hold(&budget, MEMORY_LINES_WORKER, 100 * MIB);

    memory_budget_hold(&budget, MEMORY_NAMES_WORKER, 50 * MIB);
    g_assert_cmpuint(*lines_bytes, ==, 100 * MIB);
    memory_budget_hold(&budget, MEMORY_NAMES_WORKER, 100 * MIB);
    g_assert_true(*lines_bytes == 0 && copy_cache_bytes(cache) == 80 * MIB);
    copies[0].charge.jobs = 1;
    memory_budget_hold(&budget, MEMORY_DAEMON, 80 * MIB);
    g_assert_true(!copies[0].is_evicted && copies[1].is_evicted);
    copy_cache_free(cache);
}

static void ignore_wanted(void *, struct binary *, enum need)
{
}

static void test_users_take_turns(void)
{
    struct binary_set *set = binary_set_new((struct binary_listener){.wanted = ignore_wanted});
    struct binary *binaries[4];
    for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++) {
        binaries[i] = binary_set_add(set, MODULE_FILE, "/app", i < 3 ? HOG : OTHER);
        g_ptr_array_set_size(binaries[i]->backlogs[NEED_LINES].sites, (int)i);
    }
    static const size_t orders[NEED_COUNT][4] = {{0, 3, 1, 2}, {0, 3, 1, 2}, {2, 3, 1, 0}};
    for (enum need need = 0; need < NEED_COUNT; need++) {
        struct turn_queue queue = {0};
        for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++)
            turn_queue_push(&queue, binaries[i]);
        for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++)
            g_assert_true(turn_queue_pop(&queue, need) == binaries[orders[need][i]]);
        g_assert_true(turn_queue_is_empty(&queue));
    }
    binary_set_free(set);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/copies/smaller-user", test_a_full_cache_makes_room_for_a_smaller_user);
    g_test_add_func("/budget/symbols-first", test_lines_and_then_copies_make_room_for_symbols);
    g_test_add_func("/turns/by-user", test_users_take_turns);
    return g_test_run();
}
