/*
 * This file checks modes and ACLs itself, because only root can ask the kernel to check access as
 * another user. It checks each path component through an open descriptor, so that the component
 * cannot be swapped between the check and the read.
 */
#include "client/files/guarded-file.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "client/files/fuse-mounts.h"
#include "client/files/script-root.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/stream/dictionary.h"

#define GROUPS_MAX 1024
#define ACL_MAX_ENTRIES 512

/* The job is reference-counted, because its thread may still be running after the caller has timed
 * out. */
struct job {
    char *path;
    char *beneath;
    GArray *readers;
    size_t max_bytes;
    GArray *processes;
    uint64_t file_id;
    GHashTable *avoided_mounts;
    bool refuses_link;
    bool only_opens;
    GAsyncQueue *done;
    int fd;
    struct stat status;
    GBytes *content;
    struct file_times times;
    GError *error;
};

static bool is_member(uid_t uid, gid_t group)
{
    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    gid_t groups[GROUPS_MAX];
    int count = GROUPS_MAX;
    if (getpwuid_r(uid, &entry, strings, sizeof strings, &user) != 0 || !user ||
        getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0)
        return false;
    while (count > 0 && groups[count - 1] != group)
        count--;
    return count > 0;
}

/* `right` is S_IROTH or S_IXOTH. An ACL entry uses the same bit values. */
static bool user_has_permission(int fd, const struct stat *status, uint32_t uid, unsigned right)
{
    if (uid == 0 || uid == status->st_uid)
        return true;
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[ACL_MAX_ENTRIES];
    } acl;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    ssize_t size = getxattr(link, "system.posix_acl_access", &acl, sizeof acl);
    if (size < 0 && errno != ENODATA && errno != ENOTSUP)
        return false;

    /* If the file has an ACL, the mode's group bits are the ACL's mask. */
    unsigned group_rights = status->st_mode >> 3 & right;
    size_t count = size > 0 ? (size - sizeof acl.header) / sizeof *acl.entries : 0;
    bool in_group =
        !count && group_rights != (status->st_mode & right) && is_member(uid, status->st_gid);
    bool granted = in_group && group_rights;
    for (size_t i = 0; i < count; i++) {
        const struct posix_acl_xattr_entry *entry = &acl.entries[i];
        if (entry->e_tag == ACL_USER && entry->e_id == uid)
            return entry->e_perm & group_rights;
        if ((entry->e_tag == ACL_GROUP && is_member(uid, entry->e_id)) ||
            (entry->e_tag == ACL_GROUP_OBJ && is_member(uid, status->st_gid))) {
            in_group = true;
            granted |= !!(entry->e_perm & group_rights);
        }
    }
    return in_group ? granted : !!(status->st_mode & right);
}

static bool check_readers(struct job *job, int fd, const struct stat *status)
{
    for (guint i = 0; i < job->readers->len; i++) {
        uint32_t uid = g_array_index(job->readers, uint32_t, i);
        if (user_has_permission(fd, status, uid, S_ISDIR(status->st_mode) ? S_IXOTH : S_IROTH))
            continue;
        if (uid == UID_UNKNOWN)
            return error_set(
                &job->error, ERROR_FAILED,
                "it is private, and nothing shows that the program's owner may read it");
        return error_set(&job->error, ERROR_FAILED,
                         "user %u, who owns or ran the program, may not read it", uid);
    }
    return true;
}

static int fail_with_errno(struct job *job)
{
    int code = errno == ENOTDIR ? ENOENT : errno;
    g_set_error_literal(&job->error, PROFD_ERROR, code, g_strerror(code));
    return -1;
}

/* Opens `real`, a path from `root_fd` with no link or ".." in it, one component at a time, and
 * checks the readers' access to each. Returns an O_PATH descriptor, which does not open a device or
 * block on a FIFO. */
static int open_components(struct job *job, int root_fd, const char *real, struct stat *status)
{
    g_auto(GStrv) names = g_strsplit(real, "/", -1);
    scoped_fd int fd = -1;
    for (char **name = names; *name; name++) {
        int next =
            openat(fd < 0 ? root_fd : fd, **name ? *name : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
        fd_close(&fd);
        fd = next;
        if (fd < 0 || fstat(fd, status) != 0)
            return fail_with_errno(job);
        if (!check_readers(job, fd, status))
            return -1;
    }
    return g_steal_fd(&fd);
}

static int64_t time_ns_of(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, INT64_MAX / NS_PER_S - 1) * NS_PER_S + time.tv_nsec;
}

/* Notes when each link in the job's path was made. `resolve` is as for openat2(). */
static void note_links(struct job *job, int root_fd, uint64_t resolve)
{
    struct open_how how = {.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = resolve};
    for (const char *end = job->path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *start = g_strndup(job->path, end - job->path);
        scoped_fd int fd = resolve ? (int)syscall(SYS_openat2, root_fd, start, &how, sizeof how)
                                   : openat(root_fd, start, (int)how.flags);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && S_ISLNK(status.st_mode))
            job->times.changed_ns = MAX(job->times.changed_ns, time_ns_of(status.st_ctim));
    }
}

/* Returns the rest of `path` after `folder`, starting with "/", or NULL if the path is not inside
 * the folder. Both are resolved paths, or NULL. */
static const char *path_within(const char *folder, const char *path)
{
    if (!folder || !path || !g_str_has_prefix(path, folder))
        return NULL;
    const char *rest = strcmp(folder, "/") == 0 ? path : path + strlen(folder);
    return *rest == '/' ? rest : NULL;
}

static int open_in_own_root(struct job *job, struct stat *status)
{
    g_autofree char *real = realpath(job->path, NULL);
    if (!real)
        return fail_with_errno(job);
    if (job->beneath) {
        g_autofree char *folder = realpath(job->beneath, NULL);
        if (!path_within(folder, real)) {
            error_set(&job->error, ERROR_FAILED, "it resolves to a file outside %s", job->beneath);
            return -1;
        }
    }
    note_links(job, AT_FDCWD, 0);
    scoped_fd int root_fd = open("/", O_PATH | O_CLOEXEC);
    return open_components(job, root_fd, real, status);
}

static char *path_of_fd(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, NULL);
}

/* The kernel resolves the links, and the resolved path is then walked to check the readers. A
 * working directory is not a root, so ".." must fail there instead of staying in place. */
static int open_in_script_root(struct job *job, struct stat *status)
{
    scoped_fd int root_fd = script_root_open(job->path, job->file_id, job->processes);
    if (root_fd < 0) {
        errno = ESRCH;
        return fail_with_errno(job);
    }
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_NO_MAGICLINKS | (*job->path == '/' ? RESOLVE_IN_ROOT : RESOLVE_BENEATH),
    };
    scoped_fd int fd = (int)syscall(SYS_openat2, root_fd, job->path, &how, sizeof how);
    if (fd < 0 && errno != EXDEV)
        return fail_with_errno(job);
    note_links(job, root_fd, how.resolve);
    g_autofree char *root = path_of_fd(root_fd);
    g_autofree char *whole = fd < 0 ? NULL : path_of_fd(fd);
    const char *real = path_within(root, whole);
    if (real)
        return open_components(job, root_fd, real, status);
    error_set(&job->error, ERROR_FAILED, "it leads out of its process's %s",
              *job->path == '/' ? "root" : "working directory");
    return -1;
}

/* Rejects the kernel's virtual files, such as those in /proc. Their content depends on who reads
 * them, whatever their mode says. */
static bool is_ordinary_file(int fd, const struct stat *status)
{
    struct statfs system;
    return S_ISREG(status->st_mode) && fstatfs(fd, &system) == 0 &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

static bool open_file(struct job *job)
{
    if (job->avoided_mounts && fuse_mounts_are_entered(job->avoided_mounts, job->path))
        return error_set(&job->error, ERROR_FAILED, "it is on a FUSE mount, which could hang");
    if (job->refuses_link && g_file_test(job->path, G_FILE_TEST_IS_SYMLINK))
        return error_set(&job->error, ERROR_FAILED, "it is a symbolic link");
    scoped_fd int path_fd = job->processes ? open_in_script_root(job, &job->status)
                                           : open_in_own_root(job, &job->status);
    if (path_fd < 0)
        return false;
    if (!is_ordinary_file(path_fd, &job->status))
        return error_set(&job->error, ERROR_FAILED, "it is not a regular file");
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", path_fd);
    job->fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (job->fd < 0)
        fail_with_errno(job);
    return job->fd >= 0;
}

static void read_content(struct job *job)
{
    scoped_fd int fd = g_steal_fd(&job->fd);
    size_t size = job->status.st_size;
    if (size > job->max_bytes) {
        error_set(&job->error, ERROR_FAILED, "it is larger than %zu MiB", job->max_bytes >> 20);
        return;
    }
    g_autofree char *bytes = g_malloc(size + 1);
    size_t filled = 0;
    ssize_t got = 1;
    while (got > 0 && filled < size && (got = read(fd, bytes + filled, size - filled)) > 0)
        filled += got;
    /* The times are taken last, so that they show an edit that was made during the read. */
    struct stat status;
    if (got < 0 || fstat(fd, &status) != 0) {
        fail_with_errno(job);
        return;
    }
    job->content = g_bytes_new_take(g_steal_pointer(&bytes), filled);
    job->times.modified_ns = time_ns_of(status.st_mtim);
    job->times.changed_ns = MAX(job->times.changed_ns, time_ns_of(status.st_ctim));
}

static void job_clear(void *data)
{
    struct job *job = data;
    g_free(job->path);
    g_free(job->beneath);
    g_array_unref(job->readers);
    g_clear_pointer(&job->processes, g_array_unref);
    g_clear_pointer(&job->avoided_mounts, g_hash_table_unref);
    g_async_queue_unref(job->done);
    fd_close(&job->fd);
    g_clear_pointer(&job->content, g_bytes_unref);
    g_clear_error(&job->error);
}

static void job_unref(struct job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}
DEFINE_SCOPED(job, job_unref)

static void *run_job(void *data)
{
    scoped(job) job = data;
    if (open_file(job) && !job->only_opens)
        read_content(job);
    g_async_queue_push(job->done, job);
    return NULL;
}

/* The thread blocks every signal, so that a signal that the caller catches cannot end the program
 * through this thread. */
static void start_thread(struct job *job)
{
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    g_thread_unref(g_thread_new("guarded-file", run_job, g_atomic_rc_box_acquire(job)));
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

/* Returns the finished job. It runs in a thread, because even stat() can block forever on a FUSE or
 * network mount. */
static struct job *run(const struct guarded_read *request, bool only_opens, GError **error)
{
    scoped(job) job = g_atomic_rc_box_new0(struct job);
    job->path = g_strdup(request->path);
    job->beneath = g_strdup(request->beneath);
    job->readers = g_array_copy(request->readers);
    job->max_bytes = request->max_bytes;
    job->processes = request->processes ? g_array_copy(request->processes) : NULL;
    job->file_id = request->file_id;
    job->avoided_mounts =
        request->avoided_mounts ? g_hash_table_ref(request->avoided_mounts) : NULL;
    job->refuses_link = request->refuses_link;
    job->only_opens = only_opens;
    job->done = g_async_queue_new();
    job->fd = -1;
    start_thread(job);

    /* Allow one more second for each 16 MiB that may have to be read. */
    guint64 timeout_s = GUARDED_TIMEOUT_S + (request->max_bytes >> 24);
    if (!g_async_queue_timeout_pop(job->done, timeout_s * G_USEC_PER_SEC))
        g_set_error_literal(error, PROFD_ERROR, ETIMEDOUT, "its file system does not answer");
    else if (job->error)
        g_propagate_error(error, g_steal_pointer(&job->error));
    else
        return g_steal_pointer(&job);
    return NULL;
}

GBytes *guarded_file_read(const struct guarded_read *request, struct file_times *times,
                          GError **error)
{
    scoped(job) job = run(request, false, error);
    if (!job)
        return NULL;
    *times = job->times;
    return g_steal_pointer(&job->content);
}

int guarded_file_open(const struct guarded_read *request, struct stat *status, GError **error)
{
    scoped(job) job = run(request, true, error);
    if (!job)
        return -1;
    *status = job->status;
    return g_steal_fd(&job->fd);
}
