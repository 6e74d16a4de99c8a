/* Feeds kernel events to the process table, which has a fake /proc and one fake module. */
#include "common/clock.h"
#include "daemon/process/process-table.h"
#include "tests/unit/process/fake-source.h"

#define SHELL 5000001
#define CHILD 5000002
#define THREAD 5000003
#define USER 1000
#define CODE 0x400000
#define OTHER_CODE 0x800000

struct fixture {
    struct module_refcount module;
    struct fake_source proc;
    struct process_table *table;
    int64_t now_ns;
    struct capture_task shell;
};

/* True if `identity` is the given process or, with `or_descendant`, one of its descendants. */
static bool identity_is(const struct identity *identity, uint32_t pid, int64_t start_ns,
                        bool or_descendant)
{
    for (; identity; identity = or_descendant ? identity->parent : NULL)
        if (identity->pid == pid && identity->start_ns == start_ns)
            return true;
    return false;
}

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
    TELL(fixture, KERNEL_EVENT_MAPPING, .pid = pid,
         .mapping = {.path = "//anon", .start = start, .end = start + 4096});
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

static struct module *ref_module(void *module, const struct anonymous_memory *)
{
    return module_ref(module);
}

static void apply_reads(void *table)
{
    process_table_apply_reads(table);
}

static void deliver_all(struct fixture *fixture)
{
    while (fake_source_deliver(&fixture->proc))
        continue;
}

/* A test's data is NULL for a table with BPF. */
static void set_up(struct fixture *fixture, const void *no_bpf)
{
    struct module_factory modules = {.for_anonymous = ref_module, .context = &fixture->module};
    fixture->table = process_table_new(fake_source_init(&fixture->proc), modules, true, !no_bpf);
    process_table_listen(fixture->table, apply_reads, fixture->table);
    fixture->now_ns = NS_PER_S;
    struct capture_task outsider = {
        .uid = USER, .dumpable = CAPTURE_DUMPABLE, .exec_id = 3, .process_name = "sh"};
    fixture->shell = fork_from(fixture, outsider, SHELL);
    map(fixture, SHELL, CODE);
}

static void tear_down(struct fixture *fixture, const void *no_bpf)
{
    process_table_free(fixture->table);
    g_assert_cmpuint(fixture->module.count, ==, 0);
    /* With BPF, nothing may make the event loop wait. */
    g_assert_true(no_bpf || !fixture->proc.waits);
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

static struct process *find(const struct fixture *fixture, uint32_t pid)
{
    return process_table_find(fixture->table, pid);
}

static void put(struct fixture *fixture, uint32_t pid, const char *name, int64_t start_ns)
{
    fake_source_put(&fixture->proc,
                    (struct fake_process){pid, SHELL, USER, start_ns, name, .code = OTHER_CODE});
}

static void note_gap(struct fixture *fixture)
{
    process_table_note_gap(fixture->table, fixture->now_ns += NS_PER_S);
}

static void test_sample_of_unknown_process(struct fixture *fixture, const void *)
{
    struct capture_task task = {
        .start_ns = fixture->now_ns, .pid = CHILD, .tid = CHILD, .process_name = "make"};
    put(fixture, CHILD, "make", fixture->now_ns);
    const struct process *process = sample(fixture, &task);
    g_assert_cmpuint(process->identity->parent->pid, ==, SHELL);
    g_assert_false(mapping_table_is_ready(process->mappings));
    deliver_all(fixture);
    g_assert_true(has_code(process, OTHER_CODE));

    /* By now, another process with the same name has this PID. */
    task.pid = task.tid = THREAD;
    put(fixture, THREAD, "make", fixture->now_ns + NS_PER_S);
    process = sample(fixture, &task);
    deliver_all(fixture);
    g_assert_false(has_code(process, OTHER_CODE));
}

static void test_scan_finds_what_a_gap_hid(struct fixture *fixture, const void *)
{
    fork_from(fixture, fixture->shell, THREAD);
    int64_t shell_start_ns = find(fixture, SHELL)->identity->start_ns;
    put(fixture, SHELL, "bash", shell_start_ns);
    put(fixture, CHILD, "make", 1234);
    note_gap(fixture);
    g_assert_true(process_table_is_incomplete(fixture->table));
    deliver_all(fixture);
    g_assert_false(process_table_is_incomplete(fixture->table));

    const struct process *shell = find(fixture, SHELL);
    g_assert_cmpstr(shell->identity->name, ==, "bash");
    g_assert_cmpint(shell->identity->start_ns, ==, shell_start_ns);
    g_assert_true(has_code(shell, OTHER_CODE) && !has_code(shell, CODE) && !shell->exit_ns);
    g_assert_cmpint(find(fixture, CHILD)->identity->start_ns, ==, 1234);
    g_assert_true(identity_is(find(fixture, CHILD)->identity, SHELL, shell_start_ns, true));
    g_assert_cmpint(find(fixture, THREAD)->exit_ns, >, 0);
}

static void test_sample_during_scan_has_no_stale_mappings(struct fixture *fixture, const void *)
{
    put(fixture, SHELL, "sh", find(fixture, SHELL)->identity->start_ns);
    note_gap(fixture);
    struct mapping_table *seen = mapping_table_ref(sample(fixture, &fixture->shell)->mappings);
    g_assert_false(mapping_table_is_ready(seen));
    deliver_all(fixture);
    g_assert_null(mapping_table_find(seen, CODE));
    g_assert_nonnull(mapping_table_find(seen, OTHER_CODE));
    mapping_table_unref(seen);
}

static void test_scan_undoes_no_later_event(struct fixture *fixture, const void *)
{
    enum {
        MISSED = THREAD + 1
    };
    fork_from(fixture, fixture->shell, CHILD);
    put(fixture, SHELL, "sh", find(fixture, SHELL)->identity->start_ns);
    put(fixture, CHILD, "sh", find(fixture, CHILD)->identity->start_ns);
    put(fixture, MISSED, "brief", fixture->now_ns);
    note_gap(fixture);

    TELL(fixture, KERNEL_EVENT_EXEC, .pid = SHELL, .name = "make");
    fork_from(fixture, fixture->shell, THREAD);
    fake_source_remove(&fixture->proc, CHILD);
    g_assert_cmpint(TELL(fixture, KERNEL_EVENT_EXIT, .pid = CHILD), ==, EVENT_EXIT);
    fake_source_remove(&fixture->proc, MISSED);
    TELL(fixture, KERNEL_EVENT_EXIT, .pid = MISSED);
    deliver_all(fixture);

    g_assert_cmpstr(find(fixture, SHELL)->identity->name, ==, "make");
    g_assert_cmpint(find(fixture, THREAD)->exit_ns, ==, 0);
    g_assert_cmpint(find(fixture, CHILD)->exit_ns, >, 0);
    g_assert_null(find(fixture, MISSED));
}

static void test_scan_notices_a_reused_pid(struct fixture *fixture, const void *)
{
    int64_t start_ns = fixture->now_ns += NS_PER_S;
    put(fixture, SHELL, "make", start_ns);
    note_gap(fixture);
    map(fixture, SHELL, CODE);
    deliver_all(fixture);
    g_assert_cmpint(find(fixture, SHELL)->identity->start_ns, ==, start_ns);
}

static void test_sample_adds_the_namespaces_that_proc_left_out(struct fixture *fixture,
                                                               const void *)
{
    put(fixture, SHELL, "sh", find(fixture, SHELL)->identity->start_ns);
    note_gap(fixture);
    sample(fixture, &fixture->shell);
    deliver_all(fixture);
    struct capture_task task = fixture->shell;
    task.nested[0] = (struct capture_nested){.pid_namespace = 77, .pid = 1};
    const struct identity *identity = sample(fixture, &task)->identity;
    g_assert_cmpuint(identity->nested[0].pid_namespace, ==, 77);
}

static void test_gap_during_scan(struct fixture *fixture, const void *)
{
    put(fixture, SHELL, "sh", find(fixture, SHELL)->identity->start_ns);
    note_gap(fixture);
    fake_source_remove(&fixture->proc, SHELL);
    note_gap(fixture);
    deliver_all(fixture);
    g_assert_true(process_table_is_incomplete(fixture->table));
    g_array_unref(process_table_sweep(fixture->table, fixture->now_ns));
    deliver_all(fixture);
    g_assert_false(process_table_is_incomplete(fixture->table));
    g_assert_cmpint(find(fixture, SHELL)->exit_ns, >, 0);
}

static void test_owner_is_read_only_from_the_same_process(struct fixture *fixture, const void *)
{
    const struct {
        struct fake_process in_proc;
        uint32_t expected_uid;
    } cases[] = {
        {{CHILD, SHELL, USER, 0, .name = "sh"}, USER},
        {{CHILD, SHELL, USER, 9 * NS_PER_S, .name = "sh"}, UID_UNKNOWN},
        {{CHILD, SHELL, USER, 0, .name = "another"}, UID_UNKNOWN},
        {{CHILD, SHELL, USER, 0, "sh", .is_stuck = true}, UID_UNKNOWN},
    };
    find(fixture, SHELL)->identity->uid = UID_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fake_source_put(&fixture->proc, cases[i].in_proc);
        TELL(fixture, KERNEL_EVENT_FORK, .pid = CHILD, .parent = {SHELL, SHELL});
        g_assert_cmpuint(find(fixture, CHILD)->identity->uid, ==, cases[i].expected_uid);
    }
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
    add("/proc-recovery/unknown-process", test_sample_of_unknown_process);
    add("/proc-recovery/scan", test_scan_finds_what_a_gap_hid);
    add("/proc-recovery/sample-during-scan", test_sample_during_scan_has_no_stale_mappings);
    add("/proc-recovery/events-during-scan", test_scan_undoes_no_later_event);
    add("/proc-recovery/reused-pid", test_scan_notices_a_reused_pid);
    add("/proc-recovery/namespaces", test_sample_adds_the_namespaces_that_proc_left_out);
    add("/proc-recovery/gap-during-scan", test_gap_during_scan);
    g_test_add("/proc-recovery/owner-without-bpf", struct fixture, "no BPF", set_up,
               test_owner_is_read_only_from_the_same_process, tear_down);
    return g_test_run();
}
