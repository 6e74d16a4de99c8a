/* Which files count as private, who counts as controlling them, and which may share a worker. */
#include <fcntl.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/mman.h>
#include <sys/xattr.h>

#include "common/scoped.h"
#include "daemon/modules/file-trust.h"

#define STRANGER 4242

struct fixture {
    char folder[32];
    char *path;
    int fd;
};

static struct file_trust examine(int fd, uint32_t runner_uid, uint32_t program_mode)
{
    return file_trust_examine(fd, (struct program_use){runner_uid, program_mode, false});
}

static void set_up(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_strlcpy(fixture->folder, "/tmp/profd-test-XXXXXX", sizeof fixture->folder);
    g_assert_nonnull(g_mkdtemp(fixture->folder));
    fixture->path = g_build_filename(fixture->folder, "program", NULL);
    fixture->fd = open(fixture->path, O_CREAT | O_RDONLY, 0);
    g_assert_true(chmod(fixture->folder, 0755) == 0 && fchmod(fixture->fd, 0755) == 0);
}

static void tear_down(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    close(fixture->fd);
    g_unlink(fixture->path);
    g_rmdir(fixture->folder);
    g_free(fixture->path);
}

static bool is_private(int fd)
{
    return examine(fd, geteuid(), 0755).has_private_file;
}

static void test_modes(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    static const struct {
        mode_t folder;
        mode_t file;
        bool is_private;
    } cases[] = {
        {0755, 0755, false}, {0711, 0644, false}, {0755, 0750, true}, {0755, 0711, true},
        {0755, 0705, true},  {0750, 0755, true},  {0744, 0755, true}, {0705, 0755, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_true(chmod(fixture->folder, cases[i].folder) == 0 &&
                      fchmod(fixture->fd, cases[i].file) == 0);
        g_assert_cmpint(is_private(fixture->fd), ==, cases[i].is_private);
    }
}

/* The mode stays 0755, but one user is shut out. */
static void test_acl(struct fixture *fixture, const void *is_on_folder)
{
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{POSIX_ACL_XATTR_VERSION},
             {{ACL_USER_OBJ, 7, 0},
              {ACL_USER, 0, STRANGER},
              {ACL_GROUP_OBJ, 5, 0},
              {ACL_MASK, 5, 0},
              {ACL_OTHER, 5, 0}}};
    const char *path = is_on_folder ? fixture->folder : fixture->path;
    g_assert_cmpint(setxattr(path, "system.posix_acl_access", &acl, sizeof acl, 0), ==, 0);
    g_assert_true(is_private(fixture->fd));
}

static void test_files_without_a_path(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    scoped_fd int memory = memfd_create("program", 0);
    g_assert_true(is_private(memory));

    /* The kernel gives this name as the path of the deleted file. */
    g_autofree char *namesake = g_strconcat(fixture->path, " (deleted)", NULL);
    g_assert_true(g_file_set_contents(namesake, "", 0, NULL) && chmod(namesake, 0755) == 0);
    g_unlink(fixture->path);
    g_assert_true(is_private(fixture->fd));
    g_unlink(namesake);

    struct file_trust unknown = examine(-1, 0, 0);
    g_assert_false(file_trust_may_share(unknown, (struct file_trust){0}));
}

static void test_other_writers(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    uid_t owner = geteuid() ?: STRANGER + 1;
    g_assert_true(fchown(fixture->fd, owner, -1) == 0 && fchmod(fixture->fd, 0700) == 0);
    struct file_trust secret = examine(fixture->fd, owner, 0700);
    for (const mode_t *mode = (const mode_t[]){0775, 0757, 0}; *mode; mode++) {
        g_assert_cmpint(fchmod(fixture->fd, *mode), ==, 0);
        struct file_trust run_by_owner = examine(fixture->fd, owner, *mode);
        struct file_trust run_by_stranger = examine(fixture->fd, STRANGER, *mode);
        struct file_trust as_debug_file = examine(fixture->fd, owner, 0755);
        g_assert_true(file_trust_may_share(secret, run_by_owner));
        g_assert_false(file_trust_may_share(secret, run_by_stranger));
        g_assert_false(file_trust_may_share(secret, as_debug_file));
        g_assert_false(file_trust_may_share(secret, examine(fixture->fd, 0, *mode)));
    }
}

/* A memfd is on a file system other than the root's, as the files of a user's own mount are. */
static void test_unverified_owner(void)
{
    scoped_fd int fd = memfd_create("program", 0);
    g_assert_cmpint(fchmod(fd, 0700), ==, 0);
    struct file_trust run_by_owner = examine(fd, geteuid(), 0700);
    struct file_trust run_by_stranger = examine(fd, STRANGER, 0700);
    g_assert_false(file_trust_may_share(run_by_owner, run_by_stranger));
    g_assert_false(file_trust_may_share(run_by_stranger, examine(fd, STRANGER + 1, 0700)));
    g_assert_true(file_trust_may_share(run_by_stranger, examine(fd, STRANGER, 0700)));
}

static void test_system_file(void)
{
    scoped_fd int fd = open("/usr/bin/env", O_RDONLY);
    g_assert_true(file_trust_equal(examine(fd, STRANGER, 0755), (struct file_trust){0}));
}

static struct file_trust file_of(uint32_t uid, bool is_secret)
{
    return (struct file_trust){ORIGINS_ONE, {uid, uid, 0, 0}, is_secret};
}

static void test_sharing(void)
{
    const struct file_trust system = {0};
    struct file_trust both_public = file_trust_merge(file_of(1, false), file_of(2, false));
    g_assert_true(file_trust_may_share(file_of(1, false), file_of(2, false)));
    g_assert_true(file_trust_may_share(file_of(1, true), system));
    g_assert_true(file_trust_may_share(file_of(1, true), file_of(1, false)));
    g_assert_false(file_trust_may_share(file_of(1, true), file_of(2, false)));
    g_assert_false(file_trust_may_share(file_of(2, false), file_of(1, true)));
    g_assert_false(file_trust_may_share(file_of(1, true), file_of(0, true)));
    g_assert_false(file_trust_may_share(both_public, file_of(1, true)));

    /* A worker stays private, whatever it is given later. */
    struct file_trust worker = file_trust_merge(file_of(1, true), file_of(1, false));
    g_assert_false(file_trust_may_share(file_trust_merge(worker, system), file_of(2, false)));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/private/modes", struct fixture, NULL, set_up, test_modes, tear_down);
    g_test_add("/private/file-acl", struct fixture, NULL, set_up, test_acl, tear_down);
    g_test_add("/private/folder-acl", struct fixture, "folder", set_up, test_acl, tear_down);
    g_test_add("/private/no-path", struct fixture, NULL, set_up, test_files_without_a_path,
               tear_down);
    g_test_add("/origin/other-writers", struct fixture, NULL, set_up, test_other_writers,
               tear_down);
    g_test_add_func("/origin/unverified-owner", test_unverified_owner);
    g_test_add_func("/origin/system-file", test_system_file);
    g_test_add_func("/sharing", test_sharing);
    return g_test_run();
}
