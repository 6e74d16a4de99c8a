/* Tells the process table of namespaces and cgroups, as BPF would, and asks for containers. */
#include "common/clock.h"
#include "daemon/process/process-table.h"
#include "tests/unit/process/fake-source.h"

#define ID "3f2a1b9c0d12e4f5a6b7c8d9e0f1a2b3c4d5e6f708192a3b4c5d6e7f80910a1b"
#define OTHER_ID "aa00bb11cc22dd33ee44ff5500112233445566778899aabbccddeeff01234567"
#define HOST_UTS 100
#define USER 1000

enum cgroup {
    GONE,
    ROOT,
    SERVICE,
    DOCKER,
    OTHER_DOCKER,
    WITHIN_DOCKER,
    REMOVED,
    CGROUP_COUNT
};

static GRefString *cgroups[CGROUP_COUNT];

struct fixture {
    struct fake_source proc;
    struct process_table *table;
    int64_t now_ns;
    uint32_t last_pid;
    struct capture_task host; /* PID 1 */
};

static GRefString *find_cgroup(void *, enum cgroup_version, uint64_t id)
{
    return cgroups[id];
}

static void tell(struct fixture *fixture, struct kernel_event event)
{
    event.time_ns = fixture->now_ns += NS_PER_US;
    event.tid = event.pid;
    process_table_apply(fixture->table, &event);
}

/* Reports the task as it is now, and returns the identity that follows. */
static const struct identity *see(struct fixture *fixture, const struct capture_task *task)
{
    tell(fixture, (struct kernel_event){.kind = KERNEL_EVENT_TASK, .pid = task->pid, .task = task});
    return process_table_find(fixture->table, task->pid)->identity;
}

/* Returns a child in its parent's namespaces. The test changes it, and then calls see(). */
static struct capture_task fork_from(struct fixture *fixture, struct capture_task task)
{
    tell(fixture, (struct kernel_event){.kind = KERNEL_EVENT_FORK,
                                        .pid = ++fixture->last_pid,
                                        .parent = {task.pid, task.pid}});
    task.start_ns = fixture->now_ns;
    task.pid = fixture->last_pid;
    for (size_t level = 0; level < CAPTURE_NESTED_MAX; level++)
        task.nested[level].pid = task.nested[level].pid_namespace ? task.pid : 0;
    return task;
}

static void set_host_name(struct capture_task *task, const char *name)
{
    memset(task->place.host_name, 0, sizeof task->place.host_name);
    g_strlcpy(task->place.host_name, name, sizeof task->place.host_name);
}

/* Returns the init of a new PID namespace, with a new UTS namespace unless `uts` is 0. */
static struct capture_task unshare_from(struct fixture *fixture, struct capture_task parent,
                                        uint32_t inode, uint32_t uts, const char *host_name)
{
    struct capture_task init = fork_from(fixture, parent);
    size_t level = 0;
    while (init.nested[level].pid_namespace)
        level++;
    init.nested[level] = (struct capture_nested){inode, 1, 1};
    init.place.uts_namespace = uts ?: init.place.uts_namespace;
    see(fixture, &init);
    if (host_name)
        set_host_name(&init, host_name);
    return init;
}

static void set_up(struct fixture *fixture, const void *)
{
    struct process_source source = fake_source_init(&fixture->proc);
    source.find_cgroup = find_cgroup;
    fixture->table = process_table_new(source, (struct module_factory){0}, false, true);
    fixture->now_ns = NS_PER_S;
    fake_source_put(&fixture->proc, (struct fake_process){.pid = 1, .name = "init"});
    fixture->host = fork_from(
        fixture, (struct capture_task){.cgroup_id = ROOT, .place = {0, HOST_UTS, "machine"}});
    g_assert_null(see(fixture, &fixture->host)->container);
}

static void tear_down(struct fixture *fixture, const void *)
{
    process_table_free(fixture->table);
    g_assert_cmpuint(fixture->proc.waits, ==, 0);
}

#define ASSERT_IN(fixture, task, id, name)                       \
    do {                                                         \
        const struct identity *identity = see(fixture, &(task)); \
        g_assert_cmpstr(identity->container, ==, id);            \
        g_assert_cmpstr(identity->host_name, ==, name);          \
    } while (0)

static void test_namespaces(struct fixture *fixture, const void *)
{
    struct capture_task init = unshare_from(fixture, fixture->host, 7, 8, NULL);
    g_autofree char *id = g_strdup(see(fixture, &init)->container);
    g_assert_nonnull(id);
    ASSERT_IN(fixture, init, id, NULL);

    /* A child sets the name while the init sleeps. */
    struct capture_task child = fork_from(fixture, init);
    set_host_name(&child, "web");
    ASSERT_IN(fixture, child, id, "web");
    set_host_name(&init, "web");
    ASSERT_IN(fixture, init, id, "web");

    struct capture_task joined = fork_from(fixture, fixture->host);
    joined.nested[0] = (struct capture_nested){7, 3, 3};
    joined.place = init.place;
    ASSERT_IN(fixture, joined, id, "web");

    struct capture_task sandbox = unshare_from(fixture, child, 9, 10, NULL);
    ASSERT_IN(fixture, sandbox, id, "web");
    child.place.uts_namespace = 11;
    set_host_name(&child, "private");
    ASSERT_IN(fixture, child, id, "web");

    /* An exiting task has no namespaces. */
    init.place = (struct capture_place){0};
    ASSERT_IN(fixture, init, id, "web");
}

static void test_reused_inodes(struct fixture *fixture, const void *)
{
    struct capture_task first = unshare_from(fixture, fixture->host, 7, 8, "web");
    g_autofree char *id = g_strdup(see(fixture, &first)->container);
    tell(fixture, (struct kernel_event){.kind = KERNEL_EVENT_EXIT, .pid = first.pid});
    struct capture_task second = unshare_from(fixture, fixture->host, 7, 8, "web");
    g_autofree char *second_id = g_strdup(see(fixture, &second)->container);
    g_assert_cmpstr(second_id, !=, id);
    struct capture_task child = fork_from(fixture, second);
    ASSERT_IN(fixture, child, second_id, "web");
}

static void test_sandboxes(struct fixture *fixture, const void *)
{
    struct capture_task systemd = fixture->host;
    systemd.cgroup_id = SERVICE;
    struct capture_task service = unshare_from(fixture, systemd, 7, 8, NULL);
    struct capture_task user = fixture->host;
    user.uid = USER;
    struct capture_task browser = unshare_from(fixture, user, 9, 10, NULL);
    struct capture_task pids_alone = unshare_from(fixture, fixture->host, 11, 0, NULL);
    ASSERT_IN(fixture, service, NULL, NULL);
    ASSERT_IN(fixture, browser, NULL, NULL);
    ASSERT_IN(fixture, pids_alone, NULL, NULL);

    /* The host's new name does not make the inherited one their own. */
    set_host_name(&fixture->host, "renamed");
    see(fixture, &fixture->host);
    struct capture_task tab = unshare_from(fixture, browser, 12, 0, NULL);
    ASSERT_IN(fixture, tab, NULL, NULL);

    struct capture_task rootless = unshare_from(fixture, user, 13, 14, "web");
    g_assert_cmpstr(see(fixture, &rootless)->host_name, ==, "web");
}

static void test_cgroups(struct fixture *fixture, const void *)
{
    struct capture_task pause = unshare_from(fixture, fixture->host, 7, 8, "pod");
    pause.cgroup_id = DOCKER;
    ASSERT_IN(fixture, pause, ID, "pod");

    struct capture_task beside = fork_from(fixture, pause);
    beside.cgroup_id = OTHER_DOCKER;
    ASSERT_IN(fixture, beside, OTHER_ID, "pod");
    beside.cgroup_id = REMOVED;
    ASSERT_IN(fixture, beside, OTHER_ID, "pod");
    beside.cgroup_id = GONE;
    ASSERT_IN(fixture, beside, OTHER_ID, "pod");

    /* nsenter joins the namespaces, and not the cgroup. */
    struct capture_task joined = fork_from(fixture, pause);
    joined.cgroup_id = ROOT;
    ASSERT_IN(fixture, joined, ID, "pod");
}

static void test_shared_with_the_host(struct fixture *fixture, const void *)
{
    struct capture_task task = fork_from(fixture, fixture->host);
    task.cgroup_id = DOCKER;
    ASSERT_IN(fixture, task, ID, NULL);
    task.place.uts_namespace = 8;
    ASSERT_IN(fixture, task, ID, NULL);
    set_host_name(&task, "web");
    ASSERT_IN(fixture, task, ID, "web");
}

static void test_cgroup_v1(struct fixture *fixture, const void *)
{
    struct capture_task task = fork_from(fixture, fixture->host);
    task.place.v1_cgroup_id = DOCKER;
    ASSERT_IN(fixture, task, ID, NULL);
    /* So /proc shows a task that is exiting. */
    task.place.v1_cgroup_id = ROOT;
    ASSERT_IN(fixture, task, ID, NULL);
}

static void test_nested(struct fixture *fixture, const void *)
{
    struct capture_task node = unshare_from(fixture, fixture->host, 7, 8, "node");
    node.cgroup_id = DOCKER;
    see(fixture, &node);

    struct capture_task on_its_network = unshare_from(fixture, node, 9, 0, NULL);
    on_its_network.cgroup_id = WITHIN_DOCKER;
    g_assert_true(g_str_has_prefix(see(fixture, &on_its_network)->container, OTHER_ID));
    g_assert_null(see(fixture, &on_its_network)->host_name);

    struct capture_task without_cgroup = unshare_from(fixture, node, 10, 11, "inner");
    g_assert_cmpstr(see(fixture, &without_cgroup)->container, !=, ID);
    g_assert_cmpstr(see(fixture, &without_cgroup)->host_name, ==, "inner");
    ASSERT_IN(fixture, node, ID, "node");
}

static void test_init_starts_a_container(struct fixture *fixture, const void *)
{
    struct capture_task outer = unshare_from(fixture, fixture->host, 7, 8, "outer");
    g_autofree char *id = g_strdup(see(fixture, &outer)->container);
    outer.place.uts_namespace = 9;
    ASSERT_IN(fixture, outer, id, "outer");
    struct capture_task inner = unshare_from(fixture, outer, 10, 0, "inner");
    set_host_name(&outer, "inner");
    ASSERT_IN(fixture, outer, id, "outer");
    g_assert_cmpstr(see(fixture, &inner)->container, !=, id);
    g_assert_cmpstr(see(fixture, &inner)->host_name, ==, "inner");
}

static void test_daemon_in_a_container(struct fixture *fixture, const void *)
{
    fixture->host.cgroup_id = DOCKER;
    ASSERT_IN(fixture, fixture->host, NULL, NULL);
    struct capture_task task = fork_from(fixture, fixture->host);
    ASSERT_IN(fixture, task, NULL, NULL);
    task.cgroup_id = WITHIN_DOCKER;
    g_assert_true(g_str_has_prefix(see(fixture, &task)->container, OTHER_ID));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    cgroups[ROOT] = g_ref_string_new_intern("/");
    cgroups[SERVICE] = g_ref_string_new_intern("/system.slice/shop.service");
    cgroups[DOCKER] = g_ref_string_new_intern("/docker/" ID);
    cgroups[OTHER_DOCKER] = g_ref_string_new_intern("/docker/" OTHER_ID);
    cgroups[WITHIN_DOCKER] = g_ref_string_new_intern("/docker/" ID "/docker/" OTHER_ID);
    cgroups[REMOVED] = g_ref_string_new_intern("/docker/" OTHER_ID " (deleted)");
#define ADD(path, test) \
    g_test_add("/containers/" path, struct fixture, NULL, set_up, test, tear_down)
    ADD("namespaces", test_namespaces);
    ADD("reused-inodes", test_reused_inodes);
    ADD("sandboxes", test_sandboxes);
    ADD("cgroups", test_cgroups);
    ADD("shared-with-the-host", test_shared_with_the_host);
    ADD("cgroup-v1", test_cgroup_v1);
    ADD("nested", test_nested);
    ADD("init-starts-a-container", test_init_starts_a_container);
    ADD("daemon-in-a-container", test_daemon_in_a_container);
    return g_test_run();
}
