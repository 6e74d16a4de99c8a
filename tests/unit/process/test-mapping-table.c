/* The mapping table, against an array that has an entry for every address. */
#include "daemon/process/mapping-table.h"

#define ADDRESS_COUNT 96
#define MODULE_COUNT 4
#define VIEW_COUNT 3

struct module {
    struct module_refcount references;
};

struct view {
    struct mapping_table *table;
    struct {
        struct module *module;
        uint64_t offset;
    } model[ADDRESS_COUNT];
};

static void map_at_random(struct view *view, struct module *module, GRand *random)
{
    int start = g_rand_int_range(random, 0, ADDRESS_COUNT);
    int end = g_rand_int_range(random, start, MIN(start + 24, ADDRESS_COUNT)) + 1;
    uint64_t offset = g_rand_int(random);
    mapping_table_add(&view->table,
                      (struct mapping){start, end, offset, module_ref(module), .mapped_ns = 1});
    for (int address = start; address < end; address++) {
        view->model[address].module = module;
        view->model[address].offset = offset + address - start;
    }
}

static void check(const struct view *view)
{
    for (uint64_t address = 0; address < ADDRESS_COUNT; address++) {
        const struct mapping *found = mapping_table_find(view->table, address);
        g_assert_true((found ? found->module : NULL) == view->model[address].module);
        if (found)
            g_assert_cmpuint(found->offset + address - found->start, ==,
                             view->model[address].offset);
    }
    g_assert_null(mapping_table_find(view->table, ADDRESS_COUNT));
}

/* What lies beneath shows only in the gaps, also of what was mapped while it was pending. */
static void underlay_at_random(struct view *view, struct module *module, GRand *random)
{
    struct mapping_table *pending = mapping_table_add_base(&view->table);
    map_at_random(view, module, random);
    g_assert_false(mapping_table_merge_base(&view->table));

    struct view beneath = {.table = mapping_table_new()};
    for (int i = 0; i < 3; i++)
        map_at_random(&beneath, module, random);
    mapping_table_fill_base(pending, beneath.table);
    mapping_table_unref(pending);
    for (size_t address = 0; address < ADDRESS_COUNT; address++)
        if (!view->model[address].module)
            view->model[address] = beneath.model[address];
    check(view);
    g_assert_true(mapping_table_merge_base(&view->table));
}

static void play_round(struct module *const *modules, GRand *random)
{
    struct view views[VIEW_COUNT] = {0};
    for (size_t i = 0; i < VIEW_COUNT; i++)
        views[i].table = mapping_table_new();
    for (int step = 0; step < 60; step++) {
        struct view *view = &views[g_rand_int_range(random, 0, VIEW_COUNT)];
        struct view *parent = &views[g_rand_int_range(random, 0, VIEW_COUNT)];
        if (step % 5 == 0 && view != parent) {
            mapping_table_unref(view->table);
            *view = *parent;
            mapping_table_ref(view->table);
        } else if (step % 7 == 0) {
            underlay_at_random(view, modules[step % MODULE_COUNT], random);
        } else {
            map_at_random(view, modules[g_rand_int_range(random, 0, MODULE_COUNT)], random);
        }
        for (size_t i = 0; i < VIEW_COUNT; i++)
            check(&views[i]);
    }
    for (size_t i = 0; i < VIEW_COUNT; i++)
        mapping_table_unref(views[i].table);
}

static void test_overlays_and_forks(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct module storage[MODULE_COUNT] = {0};
    struct module *modules[MODULE_COUNT];
    for (size_t i = 0; i < MODULE_COUNT; i++)
        modules[i] = module_ref(&storage[i]);
    for (int round = 0; round < 100; round++)
        play_round(modules, random);
    for (size_t i = 0; i < MODULE_COUNT; i++)
        g_assert_cmpuint(modules[i]->references.count, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mapping-table/overlays-and-forks", test_overlays_and_forks);
    return g_test_run();
}
