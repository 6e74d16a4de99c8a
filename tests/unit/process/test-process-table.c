/* Lives of processes, told to the table as the kernel would. Their PIDs are above any real one. */
#include <signal.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "daemon/os/procfs.h"
#include "daemon/process/process-table.h"

#define SHELL 5000001
#define CHILD 5000002
#define THREAD 5000003
#define USER 1000
#define CODE 0x400000
#define OTHER_CODE 0x800000

struct module {
    struct module_refcount references;
};

struct fixture {
    sd_event *loop;
    struct blocking_pool *pool;
    struct module module; /* every mapping is of this one */
    struct process_table *table;
    int64_t now_ns;
    struct capture_task shell;
};

static enum event_kind tell(struct fixture *fixture, struct kernel_event event)
{
    event.time_ns = fixture->now_ns += NS_PER_MS;
    if (!event.tid)
        event.tid = event.pid;
    return process_table_apply(fixture->table, &event).kind;
}

#define TELL(fixture, what, ...) tell(fixture, (struct kernel_event){.kind = what, __VA_ARGS__})

static void map(struct fixture *fixture, uint32_t pid, uint64_t start)
{
    TELL(fixture, KERNEL_EVENT_MAPPING, .pid = pid, .mapping = {"//anon", start, start + 4096});
}

static struct capture_task fork_from(struct fixture *fixture, struct capture_task task,
                                     uint32_t pid)
{
    g_assert_cmpint(TELL(fixture, KERNEL_EVENT_FORK, .pid = pid, .parent = {task.pid, task.tid}),
                    ==, EVENT_START);
    task.start_ns = fixture->now_ns - 1;
    task.pid = task.tid = pid;
    TELL(fixture, KERNEL_EVENT_TASK, .pid = pid, .task = &task);
    return task;
}

static struct process *sample(struct fixture *fixture, const struct capture_task *task)
{
    static const struct user_state user = {0};
    struct kernel_event event = {
        .time_ns = fixture->now_ns += NS_PER_MS,
        .pid = task->pid,
        .tid = task->tid,
        .task = task,
        .sample.user = &user,
    };
    return process_table_sampled(fixture->table, &event);
}

static bool has_code(const struct process *process, uint64_t address)
{
    return mapping_table_find(process->mappings, address);
}

static struct module *for_anonymous(void *fixture, const struct anonymous_memory *)
{
    return module_ref(&((struct fixture *)fixture)->module);
}

static struct module *for_file(void *fixture, const struct identity *, const struct kernel_event *)
{
    return for_anonymous(fixture, NULL);
}

static struct module *for_vdso(void *fixture, bool)
{
    return for_anonymous(fixture, NULL);
}

static void set_up(struct fixture *fixture, const void *)
{
    g_assert_cmpint(sd_event_new(&fixture->loop), >=, 0);
    fixture->pool = blocking_pool_new(fixture->loop, NULL);
    fixture->table = process_table_new(
        fixture->pool, (struct module_factory){for_file, for_vdso, for_anonymous, fixture}, true,
        true);
    fixture->now_ns = NS_PER_S;
    struct capture_task outsider = {
        .uid = USER, .dumpable = CAPTURE_DUMPABLE, .exec_id = 3, .process_name = "sh"};
    fixture->shell = fork_from(fixture, outsider, SHELL);
    map(fixture, SHELL, CODE);
}

static void tear_down(struct fixture *fixture, const void *)
{
    process_table_free(fixture->table);
    g_assert_cmpuint(fixture->module.references.count, ==, 0);
    blocking_pool_free(fixture->pool);
    sd_event_unref(fixture->loop);
}

static void test_fork_and_exec(struct fixture *fixture, const void *)
{
    struct capture_task task = fork_from(fixture, fixture->shell, CHILD);
    struct process *child = sample(fixture, &task);
    g_assert_cmpstr(child->identity->name, ==, "sh");
    g_assert_true(has_code(child, CODE));
    map(fixture, CHILD, OTHER_CODE);
    g_assert_false(has_code(sample(fixture, &fixture->shell), OTHER_CODE));

    g_assert_cmpint(TELL(fixture, KERNEL_EVENT_EXEC, .pid = CHILD, .name = "make"), ==, EVENT_EXEC);
    g_assert_cmpstr(child->identity->name, ==, "make");
    g_assert_false(child->identity->dumpable);
    g_assert_false(has_code(child, CODE));
    int64_t shell_start_ns = sample(fixture, &fixture->shell)->identity->start_ns;
    g_assert_true(identity_is(child->identity, SHELL, shell_start_ns, true));
    g_assert_false(identity_is(child->identity, SHELL, shell_start_ns, false));
    g_assert_false(identity_is(child->identity, SHELL, shell_start_ns + 1, true));
}

static void test_new_owner_leaves_the_past_alone(struct fixture *fixture, const void *)
{
    struct identity *before = identity_ref(sample(fixture, &fixture->shell)->identity);
    g_assert_true(sample(fixture, &fixture->shell)->identity == before);
    fixture->shell.uid = 0;
    fixture->shell.dumpable = CAPTURE_DUMPABLE_UNKNOWN;
    const struct identity *after = sample(fixture, &fixture->shell)->identity;
    g_assert_true(after->uid == 0 && !after->dumpable);
    g_assert_true(before->uid == USER && before->dumpable);
    g_assert_cmpint(after->start_ns, ==, before->start_ns);
    identity_unref(before);
}

/* In the middle of an exec, the kernel cannot yet say whether the program is setuid. */
static void test_owner_waits_for_the_end_of_exec(struct fixture *fixture, const void *)
{
    sample(fixture, &fixture->shell);
    TELL(fixture, KERNEL_EVENT_EXEC, .pid = SHELL, .name = fixture->shell.process_name);
    fixture->shell.dumpable = CAPTURE_DUMPABLE_UNKNOWN;
    const struct identity *during = sample(fixture, &fixture->shell)->identity;
    g_assert_false(during->dumpable);
    fixture->shell.dumpable = CAPTURE_DUMPABLE;
    g_assert_true(sample(fixture, &fixture->shell)->identity == during);
    g_assert_true(during->dumpable);
}

static void test_lives_until_its_last_thread_exits(struct fixture *fixture, const void *)
{
    TELL(fixture, KERNEL_EVENT_FORK, .pid = SHELL, .tid = THREAD, .parent = {SHELL, SHELL});
    g_assert_cmpint(TELL(fixture, KERNEL_EVENT_EXIT, .pid = SHELL), ==, EVENT_UNKNOWN);
    g_assert_cmpint(TELL(fixture, KERNEL_EVENT_EXIT, .pid = SHELL, .tid = THREAD), ==, EVENT_EXIT);
    g_autoptr(GArray) early = process_table_sweep(fixture->table, fixture->now_ns + NS_PER_S);
    g_assert_cmpuint(early->len, ==, 0);
    g_assert_true(has_code(sample(fixture, &fixture->shell), CODE));
    g_autoptr(GArray) late = process_table_sweep(fixture->table, fixture->now_ns + 9 * NS_PER_S);
    g_assert_cmpuint(late->len, ==, 1);
    g_assert_null(process_table_find(fixture->table, SHELL));
}

static void test_setuid_exec_is_no_exit(struct fixture *fixture, const void *)
{
    TELL(fixture, KERNEL_EVENT_EXEC, .pid = SHELL, .name = "sudo");
    TELL(fixture, KERNEL_EVENT_EXIT, .pid = SHELL);
    map(fixture, SHELL, CODE);
    g_assert_cmpint(process_table_find(fixture->table, SHELL)->exit_ns, ==, 0);
}

static void test_reused_pid_whose_fork_was_lost(struct fixture *fixture, const void *)
{
    struct capture_task stranger = fixture->shell;
    stranger.start_ns = fixture->now_ns += NS_PER_S;
    const struct process *process = sample(fixture, &stranger);
    g_assert_cmpint(process->identity->start_ns, ==, stranger.start_ns);
    g_assert_false(has_code(process, CODE));
}

static void test_lost_exec(struct fixture *fixture, const void *)
{
    fixture->shell.exec_id++;
    TELL(fixture, KERNEL_EVENT_TASK, .pid = SHELL, .task = &fixture->shell);
    struct capture_task child = fork_from(fixture, fixture->shell, CHILD);
    g_assert_false(has_code(sample(fixture, &child), CODE));
    g_assert_false(has_code(sample(fixture, &fixture->shell), CODE));
}

static void test_mappings_are_bounded(struct fixture *fixture, const void *)
{
    uint64_t address = UINT64_C(1) << 40;
    fixture->shell = fork_from(fixture, (struct capture_task){0}, SHELL);
    for (int i = 0; i < PROCESS_MAPPINGS_MAX + 10; i++)
        map(fixture, SHELL, address -= 8192);
    const struct process *process = process_table_find(fixture->table, SHELL);
    size_t count = 0;
    mapping_table_all(process->mappings, &count);
    g_assert_cmpuint(count, ==, 10);
    g_assert_true(has_code(process, address));
}

/* Each child that maps something has a copy of all its parent's mappings. */
static void test_one_user_cannot_take_all_mappings(struct fixture *fixture, const void *)
{
    enum {
        MAPPINGS = 60000,
        CHILDREN = 40
    };
    sample(fixture, &fixture->shell);
    for (uint64_t i = 0; i < MAPPINGS; i++)
        map(fixture, SHELL, (UINT64_C(1) << 40) - 8192 * i);
    size_t total = 0;
    for (uint32_t pid = THREAD; pid < THREAD + CHILDREN; pid++) {
        fork_from(fixture, fixture->shell, pid);
        map(fixture, pid, OTHER_CODE);
        size_t count = 0;
        mapping_table_all(process_table_find(fixture->table, pid)->mappings, &count);
        total += count;
    }
    g_assert_cmpuint(total, >, MAPPINGS);
    g_assert_cmpuint(total * sizeof(struct mapping), <, 48 << 20);

    struct capture_task other = fork_from(fixture, (struct capture_task){.uid = USER + 1}, CHILD);
    sample(fixture, &other);
    for (uint64_t i = 0; i < MAPPINGS / 4; i++)
        map(fixture, CHILD, (UINT64_C(1) << 40) - 8192 * i);
    g_assert_true(has_code(process_table_find(fixture->table, CHILD), UINT64_C(1) << 40));
}

static void test_ancestry_is_bounded(void)
{
    struct identity *last = identity_new(1, 1, "loop", NULL);
    for (uint32_t pid = 2; pid < 3 * ANCESTRY_MAX_DEPTH; pid++) {
        struct identity *parent = last;
        last = identity_new(pid, pid, "loop", parent);
        identity_unref(parent);
        g_assert_cmpint(identity_is(last, 1, 1, true), ==, pid <= ANCESTRY_MAX_DEPTH + 1);
    }
    identity_unref(last);
}

static void test_zombie_has_no_threads(void)
{
    pid_t pid = fork();
    if (!pid)
        _exit(pause());
    g_autoptr(GArray) living = proc_read_threads(pid);
    kill(pid, SIGKILL);
    siginfo_t ending;
    g_assert_no_errno(waitid(P_PID, pid, &ending, WEXITED | WNOWAIT));
    g_autoptr(GArray) dead = proc_read_threads(pid);
    waitpid(pid, NULL, 0);
    g_assert_cmpuint(living->len, ==, 1);
    g_assert_cmpuint(dead->len, ==, 0);
}

static void add(const char *path, void (*test)(struct fixture *, const void *))
{
    g_test_add(path, struct fixture, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/process-table/fork-and-exec", test_fork_and_exec);
    add("/process-table/new-owner", test_new_owner_leaves_the_past_alone);
    add("/process-table/owner-during-exec", test_owner_waits_for_the_end_of_exec);
    add("/process-table/last-thread", test_lives_until_its_last_thread_exits);
    add("/process-table/setuid-exec", test_setuid_exec_is_no_exit);
    add("/process-table/reused-pid", test_reused_pid_whose_fork_was_lost);
    add("/process-table/lost-exec", test_lost_exec);
    add("/process-table/mappings-bounded", test_mappings_are_bounded);
    add("/process-table/mappings-shared-by-users", test_one_user_cannot_take_all_mappings);
    g_test_add_func("/identity/ancestry-bounded", test_ancestry_is_bounded);
    g_test_add_func("/proc-reader/zombie", test_zombie_has_no_threads);
    return g_test_run();
}
