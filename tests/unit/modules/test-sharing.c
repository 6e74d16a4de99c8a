/* How memory and workers' turns are shared among consumers and users. */
#include "daemon/modules/files/copy-cache.h"
#include "daemon/modules/workers/turn-queue.h"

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

static void ignore_wanted(void *, struct module *, enum need)
{
}

static void ignore_progress(void *)
{
}

static void test_users_take_turns(void)
{
    struct module_set *set = module_set_new((struct module_listener){.wanted = ignore_wanted});
    struct module *modules[4];
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        modules[i] = module_set_add(set, MODULE_FILE, "/app", i < 3 ? HOG : OTHER);
        g_ptr_array_set_size(modules[i]->pending[NEED_LINES].locations, (int)i);
    }
    static const size_t orders[NEED_COUNT][4] = {{0, 3, 1, 2}, {0, 3, 1, 2}, {2, 3, 1, 0}};
    for (enum need need = 0; need < NEED_COUNT; need++) {
        struct turn_queue queue = {0};
        for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
            turn_queue_push(&queue, modules[i]);
        for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
            g_assert_true(turn_queue_pop(&queue, need) == modules[orders[need][i]]);
        g_assert_true(turn_queue_is_empty(&queue));
    }
    module_set_free(set);
}

static void test_a_user_with_many_files_stops_no_system_library(void)
{
    struct module_set *set = module_set_new((struct module_listener){.wanted = ignore_wanted});
    struct module *library = module_set_add(set, MODULE_FILE, "/lib/libc.so.6", 0);
    uint64_t offset = 0;
    while (library->cache.charged_bytes < 10 * MIB)
        module_location(library, offset++);
    g_autofree char *long_path = g_strnfill(4000, 'a');
    while (module_set_has_room(set, HOG))
        module_set_add(set, MODULE_FILE, long_path, HOG);

    while (library->cache.charged_bytes < 15 * MIB)
        g_assert_true(module_location(library, offset++) != &library->cache.overflow);
    g_assert_true(module_set_has_room(set, OTHER));
    g_assert_false(module_set_has_room(set, HOG));
    module_set_free(set);
}

static void test_asking_again_for_lines_keeps_the_symbol(void)
{
    static const struct named_function symbol = {.name = "work", .debug_info = DEBUG_INFO_NOT_READ};
    g_autofree struct symbol_info *symbol_info =
        g_malloc0(sizeof *symbol_info + sizeof symbol_info->frames[0]);
    symbol_info->count = 1;
    symbol_info->frames[0].function = &symbol;
    struct module_set *set = module_set_new(
        (struct module_listener){.wanted = ignore_wanted, .progress = ignore_progress});
    struct module *module = module_set_add(set, MODULE_FILE, "/app", OTHER);
    struct location *location = module_location(module, 0);
    location->symbol_info = symbol_info;
    module_finish_lookups(module, NEED_NAME, 1);
    module_finish_lookups(module, NEED_LINES, 1);

    module->has_failed_lookups = true;
    module_retry_lookups(module, false);
    g_assert_true(location->symbol_info == symbol_info && location->awaits_lines);
    g_assert_cmpuint(module->pending[NEED_LINES].locations->len, ==, 1);
    module_set_free(set);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/copies/smaller-user", test_a_full_cache_makes_room_for_a_smaller_user);
    g_test_add_func("/budget/symbols-first", test_lines_and_then_copies_make_room_for_symbols);
    g_test_add_func("/turns/by-user", test_users_take_turns);
    g_test_add_func("/modules/system-library", test_a_user_with_many_files_stops_no_system_library);
    g_test_add_func("/modules/symbol-stays", test_asking_again_for_lines_keeps_the_symbol);
    return g_test_run();
}
