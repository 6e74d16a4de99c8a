#include <fcntl.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/scoped.h"
#include "daemon/modules/files/debug-files.h"

static bool finds(struct debug_search search, enum debug_file_kind kind, char *name)
{
    search.kind = kind;
    search.name = name;
    scoped_fd int fd = debug_search_find(&search);
    return fd >= 0;
}

static void test_candidates(void)
{
    g_autofree char *root = g_dir_make_tmp("profd-test-XXXXXX", NULL);
    g_assert_cmpint(chdir(root), ==, 0);
    g_assert_true(g_file_set_contents_full("a.debug", "x", -1, 0, 0600, NULL));
    g_assert_cmpint(symlink("a.debug", "link.debug"), ==, 0);
    g_assert_cmpint(mkfifo("fifo.debug", 0644), ==, 0);
    scoped_fd int root_fd = open(".", O_PATH);
    struct debug_search search = {.module_path = "/a", .owner_uid = geteuid(), .root_fd = root_fd};

    g_assert_true(finds(search, DEBUG_FILE_BY_LINK, "a.debug"));
    g_assert_true(finds(search, DEBUG_FILE_BY_PATH, "../../a.debug"));
    g_assert_false(finds(search, DEBUG_FILE_BY_LINK, "../a.debug"));
    g_assert_false(finds(search, DEBUG_FILE_BY_LINK, "link.debug"));
    g_assert_false(finds(search, DEBUG_FILE_BY_LINK, "fifo.debug"));
    g_assert_false(finds(search, DEBUG_FILE_BY_BUILD_ID, "../../../../a"));
    search.owner_uid++;
    g_assert_false(finds(search, DEBUG_FILE_BY_LINK, "a.debug"));
    g_chmod("a.debug", 0644);
    g_assert_true(finds(search, DEBUG_FILE_BY_LINK, "a.debug") == (geteuid() == 0));

    g_unlink("a.debug");
    g_unlink("link.debug");
    g_unlink("fifo.debug");
    g_rmdir(root);
}

static void note_opened(void *result, struct opened_file opened)
{
    *(struct opened_file *)result = opened;
}

/* /dev/shm is not on the root file system, so there it matters who runs a file. */
static void test_judged_by_the_first_user_beside_the_module(void)
{
    char path[] = "/dev/shm/profd-test-XXXXXX";
    scoped_fd int fd = g_mkstemp(path);
    struct file_version version;
    g_assert_true(write(fd, "x", 1) == 1 && path_fd_version(fd, &version));
    sd_event *loop = NULL;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    struct blocking_pool *pool = blocking_pool_new(loop, NULL);
    struct memory_budget budget = {0};
    struct copy_cache *cache = copy_cache_new(&budget);
    struct file_trust owners =
        file_trust_examine(fd, (struct program_use){.runner_uid = geteuid()});

    for (int is_beside = 1; is_beside >= 0; is_beside--) {
        struct copy_charge charge = {0};
        struct debug_watch watch = {0};
        struct debug_files files = {
            pool, 0, cache, &charge, &watch, &version, .first_uid = geteuid()};
        struct debug_search search = {DEBUG_FILE_BY_PATH, path, 0, "/a", geteuid(), -1};
        struct opened_file opened = {.fd = -1};
        debug_files_open(&files, &search, &(struct file_mapper){.uid = geteuid() + 1}, true,
                         note_opened, &opened);
        while (files.queries)
            sd_event_run(loop, UINT64_MAX);
        g_assert_cmpint(opened.fd, >=, 0);
        g_assert_cmpint(file_trust_may_share(owners, opened.trust), ==, is_beside);
        fd_close(&opened.fd);
        debug_files_clear(&files);
        debug_watch_clear(&watch);
        copy_cache_refund(cache, &charge, SIZE_MAX);
        version.device++;
    }
    copy_cache_free(cache);
    blocking_pool_free(pool);
    sd_event_unref(loop);
    g_unlink(path);
}

static void note_checked(void *result, bool has_new_file)
{
    *(int *)result = has_new_file;
}

/* Returns whether the check found a new file, or -1 if none was made. */
static int check(sd_event *loop, struct debug_watch *watch)
{
    int result = -1;
    watch->owner = &result;
    debug_watch_note_recording(watch);
    if (debug_watch_note_frame(watch, &(struct file_mapper){0}))
        while (result < 0)
            sd_event_run(loop, UINT64_MAX);
    watch->owner = NULL;
    return result;
}

static void test_watch_reports_new_files_at_a_limited_rate(void)
{
    g_autofree char *folder = g_dir_make_tmp("profd-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "a.debug", NULL);
    sd_event *loop = NULL;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    struct debug_watch watch = {blocking_pool_new(loop, NULL), .checked = note_checked};
    struct debug_search search = {DEBUG_FILE_BY_PATH, path, 0, "/a", geteuid(), -1};
    g_assert_cmpint(check(loop, &watch), ==, -1);

    g_assert_true(g_file_set_contents(path, "old", -1, NULL));
    struct debug_candidates seen = debug_search_list(&search);
    debug_watch_set_seen(&watch, debug_watch_add(&watch, &search), &seen);
    g_assert_cmpint(debug_watch_add(&watch, &search), ==, -1);
    g_assert_cmpint(check(loop, &watch), ==, false);
    g_unlink(path);
    g_assert_cmpint(check(loop, &watch), ==, false);

    g_assert_true(g_file_set_contents(path, "newer", -1, NULL));
    int reports = 0;
    for (int i = 0; i < 100; i++)
        reports += check(loop, &watch) == true;
    g_assert_true(reports >= 8 && reports <= 12);

    debug_watch_clear(&watch);
    blocking_pool_free(watch.pool);
    sd_event_unref(loop);
    g_unlink(path);
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/debug-search/candidates", test_candidates);
    g_test_add_func("/debug-search/first-user", test_judged_by_the_first_user_beside_the_module);
    g_test_add_func("/debug-search/watch", test_watch_reports_new_files_at_a_limited_rate);
    return g_test_run();
}
