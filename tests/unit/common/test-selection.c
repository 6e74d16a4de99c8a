/* Tests which threads a selection matches, also after it is encoded in a request and decoded. */
#include "common/selection.h"

/* Returns whether the selection matches thread 11, "worker-1", of process 10, "nginx". */
static bool takes_worker(const struct selection *original)
{
    scoped(dictionary) dictionary = dictionary_new();
    struct process_entry process = {
        .pid = 10,
        .name = dictionary_add_string(dictionary, "nginx"),
        .cgroup = dictionary_add_string(dictionary, "/system.slice/web\\x2dfront.service/pool"),
    };
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process),
        .tid = 11,
        .name = dictionary_add_string(dictionary, "worker-1"),
    };
    g_autofree Profd__Selection *message = selection_to_message(original);
    scoped(selection) selection = selection_from_message(message);
    return selection_has_thread(selection, dictionary, dictionary_add_thread(dictionary, &thread));
}

static void add_id(GArray *ids, uint32_t id)
{
    g_array_append_val(ids, id);
}

static void test_any_value_of_every_field(void)
{
    scoped(selection) selection = selection_from_message(NULL);
    g_assert_true(selection_is_empty(selection));
    g_assert_true(takes_worker(selection));

    add_id(selection->pids, 11);
    g_assert_false(selection_is_empty(selection));
    g_assert_false(takes_worker(selection));
    add_id(selection->pids, 10);
    g_assert_true(takes_worker(selection));
    add_id(selection->tids, 10);
    g_assert_false(takes_worker(selection));
    add_id(selection->tids, 11);
    g_assert_true(takes_worker(selection));
    g_ptr_array_add(selection->processes, g_strdup("ngin"));
    g_assert_false(takes_worker(selection));
    g_ptr_array_add(selection->processes, g_strdup("ng*"));
    g_assert_true(takes_worker(selection));
    g_ptr_array_add(selection->threads, g_strdup(""));
    g_assert_false(takes_worker(selection));
    g_ptr_array_add(selection->threads, g_strdup("worker-[0-9]"));
    g_assert_true(takes_worker(selection));
}

static bool unit_takes_worker(const char *pattern)
{
    scoped(selection) selection = selection_new();
    g_ptr_array_add(selection->units, g_strdup(pattern));
    return takes_worker(selection);
}

static void test_units(void)
{
    g_assert_true(unit_takes_worker("web\\x2dfront.service"));
    g_assert_true(unit_takes_worker("web\\x2dfront"));
    g_assert_true(unit_takes_worker("web*"));
    g_assert_true(unit_takes_worker("system.slice"));
    g_assert_true(unit_takes_worker("/system.slice/*"));
    g_assert_false(unit_takes_worker("web"));
    g_assert_false(unit_takes_worker("system"));
    g_assert_false(unit_takes_worker("/system.slice"));
    g_assert_false(unit_takes_worker(""));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/selection/any-value-of-every-field", test_any_value_of_every_field);
    g_test_add_func("/selection/units", test_units);
    return g_test_run();
}
