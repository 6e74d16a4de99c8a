/* Feeds execs, titles and reads of /proc to the process table in awkward orders. */
#include "common/clock.h"
#include "daemon/labels/titles.h"
#include "daemon/process/process-table.h"
#include "tests/unit/process/fake-source.h"

#define PARENT 5000001
#define CHILD 5000002

struct fixture {
    struct fake_source proc;
    struct process_table *table;
    int64_t now_ns;
    struct capture_task task;
};

static void tell(struct fixture *fixture, struct kernel_event event)
{
    event.time_ns = fixture->now_ns += NS_PER_MS;
    event.pid = event.tid = fixture->task.pid;
    if (event.kind == KERNEL_EVENT_SAMPLE)
        process_table_sampled(fixture->table, &event);
    else
        process_table_apply(fixture->table, &event);
}

#define TELL(fixture, what, ...) tell(fixture, (struct kernel_event){.kind = what, __VA_ARGS__})
#define SEND(fixture, kind, bytes) \
    TELL(fixture, KERNEL_EVENT_TASK, .task = &(fixture)->task, .text = {kind, bytes, sizeof(bytes)})

static void sample(struct fixture *fixture, bool has_bpf)
{
    static const struct user_state user = {0};
    TELL(fixture, KERNEL_EVENT_SAMPLE, .task = has_bpf ? &fixture->task : NULL,
         .sample.user = &user);
}

static void start_child(struct fixture *fixture)
{
    fixture->task.pid = CHILD;
    fixture->task.start_ns = fixture->now_ns;
    TELL(fixture, KERNEL_EVENT_FORK, .parent = {PARENT, PARENT});
}

static void begin_exec(struct fixture *fixture, const char *name)
{
    fixture->task.exec_id++;
    g_strlcpy(fixture->task.process_name, name, CAPTURE_NAME_BYTES);
    TELL(fixture, KERNEL_EVENT_EXEC, .name = name);
}

static void put_in_proc(struct fixture *fixture, struct procfs_label label)
{
    fake_source_put(&fixture->proc, (struct fake_process){.pid = fixture->task.pid,
                                                          .name = fixture->task.process_name,
                                                          .label = label});
}

static void deliver(struct fixture *fixture)
{
    while (fake_source_deliver_label(&fixture->proc))
        process_table_apply_reads(fixture->table);
}

static struct identity *identity_of(const struct fixture *fixture)
{
    return process_table_find(fixture->table, fixture->task.pid)->identity;
}

#define assert_label(fixture, expected) g_assert_cmpstr(identity_of(fixture)->label, ==, expected)

/* A test's data is NULL for a table with BPF. */
static void set_up(struct fixture *fixture, const void *no_bpf)
{
    fixture->table = process_table_new(fake_source_init(&fixture->proc), (struct module_factory){0},
                                       false, !no_bpf);
    fixture->now_ns = NS_PER_S;
    fixture->task = (struct capture_task){.pid = PARENT, .dumpable = CAPTURE_DUMPABLE};
    put_in_proc(fixture, (struct procfs_label){0});
    TELL(fixture, KERNEL_EVENT_FORK, .parent = {0});
    deliver(fixture);
}

static void tear_down(struct fixture *fixture, const void *)
{
    process_table_free(fixture->table);
}

static void test_exec_has_one_identity(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "python3");
    const struct identity *at_exec = identity_of(fixture);
    SEND(fixture, CAPTURE_EXEC, "python3\0a.py");
    g_assert_true(identity_of(fixture) == at_exec);
    assert_label(fixture, "python3 a.py");
    sample(fixture, true);
    g_assert_true(g_queue_is_empty(&fixture->proc.label_reads));
    begin_exec(fixture, "python3");
    assert_label(fixture, NULL);
}

static void test_lost_arguments(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "python3");
    put_in_proc(fixture, (struct procfs_label){.program = "python3 a.py"});
    g_array_unref(process_table_sweep(fixture->table, fixture->now_ns + 3 * NS_PER_S));
    deliver(fixture);
    assert_label(fixture, "python3 a.py");
}

static void test_lost_exec(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "python3");
    SEND(fixture, CAPTURE_EXEC, "python3\0a.py");
    struct identity *before = identity_ref(identity_of(fixture));
    fixture->task.exec_id++;
    put_in_proc(fixture, (struct procfs_label){.program = "python3 b.py"});
    sample(fixture, true);
    assert_label(fixture, NULL);
    deliver(fixture);
    assert_label(fixture, "python3 b.py");
    g_assert_cmpstr(before->label, ==, "python3 a.py");
    identity_unref(before);
}

static void test_read_is_dropped_after_an_exec(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "python3");
    put_in_proc(fixture, (struct procfs_label){.program = "python3 a.py"});
    sample(fixture, false);
    g_assert_false(g_queue_is_empty(&fixture->proc.label_reads));
    begin_exec(fixture, "true");
    deliver(fixture);
    assert_label(fixture, NULL);
}

static void test_inherited_title(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "nginx");
    SEND(fixture, CAPTURE_EXEC, "");
    start_child(fixture);
    SEND(fixture, CAPTURE_FORK, "nginx: master process");
    fixture->now_ns += 9 * NS_PER_S;
    SEND(fixture, CAPTURE_TITLE, "nginx: master process");
    assert_label(fixture, NULL);
    SEND(fixture, CAPTURE_TITLE, "nginx: worker process");
    assert_label(fixture, "nginx: worker");
    SEND(fixture, CAPTURE_TITLE, "nginx: wor");
    assert_label(fixture, "nginx: worker");
}

/* Without BPF, nothing says what title a child inherited. */
static void test_young_child_gets_no_role_from_proc(struct fixture *fixture, const void *)
{
    begin_exec(fixture, "nginx");
    fixture->now_ns = clock_boot_ns() + 3600 * NS_PER_S;
    start_child(fixture);
    const char title[] = "nginx: master process";
    put_in_proc(fixture, (struct procfs_label){.role = role_from_title(title, sizeof title)});
    sample(fixture, false);
    g_assert_false(g_queue_is_empty(&fixture->proc.label_reads));
    deliver(fixture);
    assert_label(fixture, NULL);
}

static void add(const char *path, const char *no_bpf, void (*test)(struct fixture *, const void *))
{
    g_test_add(path, struct fixture, no_bpf, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/process-labels/exec", NULL, test_exec_has_one_identity);
    add("/process-labels/lost-arguments", NULL, test_lost_arguments);
    add("/process-labels/lost-exec", NULL, test_lost_exec);
    add("/process-labels/inherited-title", NULL, test_inherited_title);
    add("/process-labels/read-before-exec", "no BPF", test_read_is_dropped_after_an_exec);
    add("/process-labels/young-child", "no BPF", test_young_child_gets_no_role_from_proc);
    return g_test_run();
}
