#include "client/cli/atomic-file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/error.h"

struct atomic_file {
    const char *path;
    const char *backup_path;
    char *target;    /* `path`, with symbolic links resolved */
    char *temporary; /* NULL when writing directly, and after the commit */
    FILE *stream;
    sigset_t earlier_mask;
};

static void *fail(const char *path, GError **error)
{
    int cause = errno;
    g_set_error(error, PROFD_ERROR, cause, "cannot write %s: %s; choose another place with -o",
                path, g_strerror(cause));
    return NULL;
}

bool atomic_file_check(const char *path, GError **error)
{
    /* Do not open a FIFO: that would block until it has a reader, and closing it would give that
     * reader EOF. */
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return access(path, W_OK) == 0 || fail(path, error);
    scoped(atomic_file) file = atomic_file_open(path, NULL, error);
    return file;
}

static void block_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaddset(&blocked, signals[i]);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static FILE *open_temporary(struct atomic_file *file, mode_t mode)
{
    block_signals();
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *temporary = g_build_filename(folder, ".profctl-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, (int)mode);
    if (fd < 0)
        return NULL;
    file->temporary = g_steal_pointer(&temporary);
    return fdopen(fd, "w");
}

static FILE *open_stream(struct atomic_file *file)
{
    struct stat status;
    if (file->backup_path || stat(file->path, &status) < 0) {
        if (!file->backup_path && errno != ENOENT)
            return NULL;
        file->target = g_strdup(file->path);
        return open_temporary(file, 0666);
    }
    if (!S_ISREG(status.st_mode))
        return fopen(file->path, "we");
    /* Create the new file with the old file's read and write permissions, less the umask. Do not
     * replace a read-only file. */
    file->target = realpath(file->path, NULL);
    if (!file->target || access(file->target, W_OK) < 0)
        return NULL;
    return open_temporary(file, status.st_mode & 0666);
}

struct atomic_file *atomic_file_open(const char *path, const char *backup_path, GError **error)
{
    scoped(atomic_file) file = g_new0(struct atomic_file, 1);
    file->path = path;
    file->backup_path = backup_path;
    sigprocmask(SIG_BLOCK, NULL, &file->earlier_mask);
    file->stream = open_stream(file);
    return file->stream ? g_steal_pointer(&file) : fail(path, error);
}

FILE *atomic_file_stream(const struct atomic_file *file)
{
    return file->stream;
}

bool atomic_file_commit(struct atomic_file *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return fail(file->path, error);
    if (!file->temporary)
        return true;
    if (fsync(fileno(file->stream)) < 0)
        return fail(file->path, error);
    if (file->backup_path && rename(file->target, file->backup_path) < 0 && errno != ENOENT)
        return fail(file->backup_path, error);
    if (rename(file->temporary, file->target) < 0)
        return fail(file->path, error);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void atomic_file_free(struct atomic_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    /* Discard a pending SIGXFSZ: the write that raised it has already failed with an error. */
    sigset_t too_large;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    sigtimedwait(&too_large, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &file->earlier_mask, NULL);
    g_free(file->temporary);
    g_free(file->target);
    g_free(file);
}
