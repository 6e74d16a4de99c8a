#include <fcntl.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/scoped.h"
#include "daemon/modules/files/debug-search.h"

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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/debug-search/candidates", test_candidates);
    return g_test_run();
}
