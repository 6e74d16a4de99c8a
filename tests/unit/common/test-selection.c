/* Tests which threads a selection matches, also after it is encoded in a request and decoded. */
#include "common/selection-miss.h"

#define ID "3f2a1b9c0d12e4f5a6b7c8d9e0f1a2b3c4d5e6f708192a3b4c5d6e7f80910a1b"

/* Returns whether the selection matches thread 11, "worker-1", of process 10, "nginx". */
static bool takes_worker(const struct selection *original)
{
    scoped(dictionary) dictionary = dictionary_new();
    struct process_entry process = {
        .pid = 10,
        .uid = 33,
        .label = dictionary_add_string(dictionary, "nginx: worker"),
        .container = dictionary_add_string(dictionary, ID "@0123"),
        .host_name = dictionary_add_string(dictionary, "shop-x2k4p"),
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

#define TAKES_WORKER(field, pattern)                          \
    ({                                                        \
        scoped(selection) selection = selection_new();        \
        g_ptr_array_add(selection->field, g_strdup(pattern)); \
        takes_worker(selection);                              \
    })

static void test_containers(void)
{
    static const char *const taken[] = {"shop-x2k4p",
                                        "shop-*",
                                        "3f2a",
                                        "3f2a1b9c0d12",
                                        "3f*",
                                        (ID),
                                        "shop-x2k4p (3f2a1b9c0d12)",
                                        "earlier (3f2a1b9c0d12@0123)"};
    static const char *const refused[] = {
        "shop", "3f2", "3f2b", "[host]", "shop-x2k4p (aaaaaaaaaaaa)", "3f2a1b9c0d12@4567",
        " ()",  ")"};
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        g_assert_true(TAKES_WORKER(containers, taken[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_false(TAKES_WORKER(containers, refused[i]));
}

static void test_cgroups(void)
{
    static const char *const taken[] = {"/",
                                        "/system.slice",
                                        "system.slice/",
                                        "/sys/fs/cgroup",
                                        "/sys/fs/cgroup/system.slice",
                                        "/sys/fs/cgroup/unified/system.slice",
                                        "*/pool",
                                        "/system.slice/web\\x2dfront.service",
                                        "web\\x2dfront.service",
                                        "pool",
                                        "web*"};
    static const char *const refused[] = {"/system", "/user.slice", "/pool", "poo"};
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        g_assert_true(TAKES_WORKER(cgroups, taken[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_false(TAKES_WORKER(cgroups, refused[i]));
}

static void test_labels_and_users(void)
{
    g_assert_true(TAKES_WORKER(processes, "nginx: worker"));
    g_assert_false(TAKES_WORKER(processes, "worker"));
    g_assert_false(TAKES_WORKER(processes, "*worker"));
    scoped(selection) selection = selection_new();
    add_id(selection->uids, 0);
    g_assert_false(takes_worker(selection));
    add_id(selection->uids, 33);
    g_assert_true(takes_worker(selection));
}

static bool takes_process(const char *pattern, const char *name, const char *label)
{
    scoped(dictionary) dictionary = dictionary_new();
    struct process_entry process = {.name = dictionary_add_string(dictionary, name),
                                    .label = dictionary_add_string(dictionary, label)};
    scoped(selection) selection = selection_new();
    g_ptr_array_add(selection->processes, g_strdup(pattern));
    return selection_has_process(selection, dictionary,
                                 dictionary_add_process(dictionary, &process));
}

static void test_server_named_by_its_title(void)
{
    g_assert_true(takes_process("gunicorn", "gunicorn: worke", "gunicorn: worker"));
    g_assert_false(takes_process("guni", "gunicorn: worke", "gunicorn: worker"));
    g_assert_false(takes_process("shop", "shop: mailer", ""));
    g_assert_false(takes_process("redis", "redis-server", "redis: rdb-bgsave"));
}

static void test_a_program_is_not_its_linker(void)
{
    g_assert_false(takes_process("app", "ld", "ld app"));
    g_assert_false(takes_process("app", "collect2", "collect2 app"));
    g_assert_false(takes_process("app", "aarch64-linux-g", "aarch64-linux-gnu-ld.bfd app"));
    g_assert_true(takes_process("ld app", "ld", "ld app"));
    g_assert_true(takes_process("link", "python3", "python3 link"));
}

static void test_every_suggestion_matches(void)
{
    static const char *const labels[] = {"ld shop", "nginx: worker", "python3 billing.py"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        scoped(dictionary) dictionary = dictionary_new();
        struct process_entry process = {.label = dictionary_add_string(dictionary, labels[i])};
        g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        add_id(processes, dictionary_add_process(dictionary, &process));
        scoped(selection) selection = selection_new();
        g_ptr_array_add(selection->processes, g_strdup("other"));
        scoped(selection_miss) miss = selection_miss_find(selection, dictionary, processes);
        g_assert_cmpuint(miss->names->len, >, 0);
        for (guint name = 0; name < miss->names->len; name++)
            g_assert_true(takes_process(miss->names->pdata[name], "", labels[i]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/selection/any-value-of-every-field", test_any_value_of_every_field);
    g_test_add_func("/selection/units", test_units);
    g_test_add_func("/selection/containers", test_containers);
    g_test_add_func("/selection/cgroups", test_cgroups);
    g_test_add_func("/selection/a-program-is-not-its-linker", test_a_program_is_not_its_linker);
    g_test_add_func("/selection/labels-and-users", test_labels_and_users);
    g_test_add_func("/selection/server-named-by-its-title", test_server_named_by_its_title);
    g_test_add_func("/selection/every-suggestion-matches", test_every_suggestion_matches);
    return g_test_run();
}
