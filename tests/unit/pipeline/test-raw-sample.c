/* What samples that are kept for later are charged for. */
#include "daemon/modules/module-set.h"
#include "daemon/pipeline/raw-sample.h"

#define MAPPING_COUNT 10000
#define TABLE_BYTES (MAPPING_COUNT * sizeof(struct mapping))

static void map_page(struct process *process, struct module *module, uint64_t page)
{
    struct mapping mapping = {page << 12, (page + 1) << 12, 0, module_ref(module), .mapped_ns = 1};
    mapping_table_add(&process->mappings, mapping);
}

static struct raw_sample *keep_sample(const struct process *process, struct sample_charge *charge)
{
    struct raw_sample sample = raw_sample_of(&(struct kernel_event){.pid = 1, .tid = 1}, process);
    return raw_sample_copy(&sample, charge);
}

static void test_each_state_of_the_mappings_is_charged_once(void)
{
    struct module_set *set = module_set_new((struct module_listener){0});
    struct module *module = module_set_add(set, MODULE_FILE, "/lib/plugin.so", 0);
    struct process *process = process_new(identity_new(1, 1, "host", NULL));
    for (uint64_t page = MAPPING_COUNT; page > 0; page--)
        map_page(process, module, page);

    struct sample_charge charge = {0};
    struct raw_sample *first = keep_sample(process, &charge);
    struct raw_sample *second = keep_sample(process, &charge);
    g_assert_cmpuint(charge.bytes / TABLE_BYTES, ==, 1);
    map_page(process, module, 1);
    struct raw_sample *third = keep_sample(process, &charge);
    g_assert_cmpuint(charge.bytes / TABLE_BYTES, ==, 2);

    raw_sample_free(first);
    g_assert_cmpuint(charge.bytes / TABLE_BYTES, ==, 2);
    raw_sample_free(second);
    g_assert_cmpuint(charge.bytes / TABLE_BYTES, ==, 1);
    raw_sample_free(third);
    g_assert_cmpuint(charge.bytes, ==, 0);

    process_free(process);
    module_set_free(set);
}

static void test_a_listing_is_charged_once_it_arrives(void)
{
    struct module_set *set = module_set_new((struct module_listener){0});
    struct module *module = module_set_add(set, MODULE_FILE, "/lib/plugin.so", 0);
    struct process *process = process_new(identity_new(1, 1, "host", NULL));
    struct mapping_table *pending = mapping_table_add_base(&process->mappings);
    struct sample_charge charge = {0};
    struct raw_sample *first = keep_sample(process, &charge);
    map_page(process, module, 1);
    struct raw_sample *second = keep_sample(process, &charge);

    struct process *listed = process_new(identity_new(1, 1, "host", NULL));
    for (uint64_t page = MAPPING_COUNT; page > 0; page--)
        map_page(listed, module, page);
    mapping_table_fill_base(pending, mapping_table_ref(listed->mappings));
    mapping_table_unref(pending);
    g_assert_true(mapping_table_merge_base(&process->mappings));
    raw_sample_update_charge(first);
    raw_sample_update_charge(second);
    g_assert_cmpuint(charge.bytes / TABLE_BYTES, ==, 1);
    g_assert_nonnull(mapping_table_find(first->mappings, 2 << 12));

    raw_sample_free(first);
    raw_sample_free(second);
    g_assert_cmpuint(charge.bytes, ==, 0);
    process_free(listed);
    process_free(process);
    module_set_free(set);
}

static void test_a_copy_has_its_own_runtime_section(void)
{
    struct process *process = process_new(identity_new(1, 1, "host", NULL));
    char in_ring[] = "section";
    struct user_state user = {.runtime = {1, sizeof in_ring, in_ring}};
    struct raw_sample sample = raw_sample_of(&(struct kernel_event){.sample.user = &user}, process);
    struct sample_charge charge = {0};
    struct raw_sample *copy = raw_sample_copy(&sample, &charge);
    memset(in_ring, 0, sizeof in_ring);

    const struct runtime_section *runtime = &copy->captured.user->runtime;
    g_assert_cmpuint(runtime->kind, ==, 1);
    g_assert_cmpmem(runtime->bytes, runtime->size, "section", sizeof "section");
    raw_sample_free(copy);
    process_free(process);
}

static void test_a_copy_keeps_the_module_that_it_awaits(void)
{
    struct module_set *set = module_set_new((struct module_listener){0});
    struct location location = {.module = module_set_add(set, MODULE_FILE, "/lib/plugin.so", 0)};
    struct process *process = process_new(identity_new(1, 1, "host", NULL));
    struct sample_charge charge = {0};
    struct raw_sample *copy = keep_sample(process, &charge);
    raw_sample_await(copy, &location);
    raw_sample_await(copy, &location);
    module_unref(location.module);
    g_assert_cmpuint(location.module->references.count, ==, 1);
    raw_sample_free(copy);
    g_assert_cmpuint(location.module->references.count, ==, 0);
    process_free(process);
    module_set_free(set);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/raw-sample/charge", test_each_state_of_the_mappings_is_charged_once);
    g_test_add_func("/raw-sample/listing", test_a_listing_is_charged_once_it_arrives);
    g_test_add_func("/raw-sample/runtime-section", test_a_copy_has_its_own_runtime_section);
    g_test_add_func("/raw-sample/awaited", test_a_copy_keeps_the_module_that_it_awaits);
    return g_test_run();
}
