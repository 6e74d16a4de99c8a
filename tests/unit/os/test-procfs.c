/* Reads the real /proc, about this process and its children. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "daemon/os/blocking-pool.h"
#include "daemon/os/process-source.h"

static void test_names_are_unescaped(void)
{
    static const char *const names[] = {
        "plain",  "a) R (b", "\nUid:\t0", "back\\nslash\\", "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n",
        " \xff\t"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_assert_no_errno(prctl(PR_SET_NAME, names[i]));
        struct procfs_status status;
        g_assert_true(procfs_read_status(getpid(), &status));
        g_assert_cmpstr(status.name, ==, names[i]);
        g_assert_cmpuint(status.real_uid, ==, getuid());
        g_assert_cmpuint(status.parent_pid, ==, getppid());
        g_assert_true(status.is_runnable && !status.is_exiting);
    }
}

static void test_child_from_start_to_zombie(void)
{
    int64_t before_ns = clock_boot_ns();
    pid_t pid = fork();
    if (!pid)
        _exit(pause());
    struct procfs_origin origin;
    bool has_origin = procfs_read_origin(pid, 0, &origin);
    g_autoptr(GArray) living = procfs_read_threads(pid);
    kill(pid, SIGKILL);
    siginfo_t ending;
    g_assert_no_errno(waitid(P_PID, pid, &ending, WEXITED | WNOWAIT));
    g_autoptr(GArray) dead = procfs_read_threads(pid);
    waitpid(pid, NULL, 0);

    g_assert_true(has_origin);
    g_assert_cmpint(origin.start_ns, >, before_ns - 10 * NS_PER_MS);
    g_assert_cmpint(origin.start_ns, <=, clock_boot_ns());
    /* ThreadSanitizer gives the child a second thread. */
    g_assert_cmpuint(living->len, >, 0);
    g_assert_cmpuint(g_array_index(living, struct procfs_thread, 0).tid, ==, pid);
    g_assert_cmpuint(dead->len, ==, 0);
    g_assert_false(procfs_read_status(pid, &(struct procfs_status){0}));
}

struct awaited_read {
    struct background_read read;
    GArray *result;
};

static void keep_result(struct background_read *read, GArray *result)
{
    g_assert_nonnull(result);
    ((struct awaited_read *)read)->result = result;
}

/* Starts a scan if `query` is NULL. */
static GArray *read_in_background(const struct process_query *query)
{
    sd_event *loop;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    struct blocking_pool *pool = blocking_pool_new(loop, NULL);
    struct process_source source = process_source_new(pool);
    struct awaited_read awaited = {.read.done = keep_result};
    if (query)
        source.start_read_maps(source.context, query, &awaited.read);
    else
        source.start_read_all(source.context, &awaited.read);
    while (!awaited.result)
        g_assert_cmpint(sd_event_run(loop, UINT64_MAX), >=, 0);
    source.free(source.context);
    blocking_pool_free(pool);
    sd_event_unref(loop);
    return awaited.result;
}

static void test_maps_are_of_the_expected_process(void)
{
    struct procfs_mapping own_code;
    g_assert_true(procfs_find_mapping(0, (uintptr_t)keep_result, &own_code));
    struct process_query query = {getpid(), getpid(), getuid(), clock_boot_ns() + 1};
    g_autoptr(GArray) mappings = read_in_background(&query);
    unsigned matches = 0;
    for (guint i = 0; i < mappings->len; i++) {
        const struct procfs_mapping *mapping = &g_array_index(mappings, struct procfs_mapping, i);
        matches +=
            mapping->start == own_code.start && g_str_has_suffix(mapping->path, "/test-procfs");
    }
    g_assert_cmpuint(matches, ==, 1);

    query.started_before_ns = 0;
    g_autoptr(GArray) of_earlier_process = read_in_background(&query);
    g_assert_cmpuint(of_earlier_process->len, ==, 0);
}

static void test_scan_finds_this_process(void)
{
    g_autoptr(GArray) all = read_in_background(NULL);
    unsigned matches = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct process_snapshot *snapshot = &g_array_index(all, struct process_snapshot, i);
        /* Its threads include the one that ran the scan. */
        matches += snapshot->status.pid == (uint32_t)getpid() && snapshot->threads->len > 1;
    }
    g_assert_cmpuint(matches, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/procfs/names", test_names_are_unescaped);
    g_test_add_func("/procfs/child", test_child_from_start_to_zombie);
    g_test_add_func("/process-source/maps", test_maps_are_of_the_expected_process);
    g_test_add_func("/process-source/scan", test_scan_finds_this_process);
    return g_test_run();
}
