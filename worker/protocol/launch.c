#include "worker/protocol/launch.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/error.h"
#include "common/spawn.h"

#define WORKER_NAME "profd-worker"

struct worker_program {
    char *path; /* for messages only */
    int path_fd;
    struct stat status; /* when the file was opened */
};

void worker_program_free(struct worker_program *program)
{
    fd_close(&program->path_fd);
    g_free(program->path);
    g_free(program);
}

static bool open_executable(struct worker_program *program, GError **error)
{
    struct stat own_status;
    g_autofree char *own_path = g_file_read_link("/proc/self/exe", NULL);
    if (!own_path || stat("/proc/self/exe", &own_status) < 0)
        return error_from_errno(error, "cannot find " WORKER_NAME " without /proc/self/exe");

    g_autofree char *own_folder = g_path_get_dirname(own_path);
    g_autofree char *libexecdir = g_canonicalize_filename(LIBEXECDIR_FROM_BINDIR, own_folder);
    program->path = g_build_filename(own_folder, WORKER_NAME, NULL);
    if (access(program->path, F_OK) < 0) {
        g_free(program->path);
        program->path = g_build_filename(libexecdir, WORKER_NAME, NULL);
    }
    program->path_fd = open(program->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (program->path_fd < 0 && errno == ENOENT)
        return error_set(error, ERROR_FAILED,
                         WORKER_NAME " is neither in %s nor in %s: install profd again", libexecdir,
                         own_folder);
    if (program->path_fd < 0 || fstat(program->path_fd, &program->status) < 0)
        return error_from_errno(error, "cannot open %s", program->path);

    /* The owner is checked because the worker starts with our privileges. For a profd in /tmp/bin,
     * any user could create /tmp/libexec and put a program or a symbolic link there. */
    uid_t owner = program->status.st_uid;
    if (!S_ISREG(program->status.st_mode) || (owner != 0 && owner != own_status.st_uid))
        return error_set(error, ERROR_FAILED,
                         "%s must be a regular file that belongs to root or to the owner of %s",
                         program->path, own_path);
    return true;
}

/* The worker gets only the variables that it needs in order to run wherever we do. */
static char **worker_environment(void)
{
    static const char *const kept[] = {"LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS",
                                       "TSAN_OPTIONS"};
    char **environment = g_new0(char *, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            environment = g_environ_setenv(environment, kept[i], g_getenv(kept[i]), TRUE);
    return environment;
}

static pid_t spawn_with_socket(const struct worker_program *program, char *const *arguments,
                               int *socket_fd, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        error_from_errno(error, "cannot make a socket for a worker");
        return -1;
    }
    scoped_fd int ours = pair[0];
    scoped_fd int theirs = pair[1];
    g_auto(GStrv) environment = worker_environment();
    pid_t pid = spawn_program(program->path_fd, arguments, environment, theirs);
    if (pid < 0)
        error_from_errno(error, "cannot start %s", program->path);
    else
        *socket_fd = g_steal_fd(&ours);
    return pid;
}

static bool check_version(const struct worker_program *program, GError **error)
{
    scoped_fd int socket_fd = -1;
    char *arguments[] = {WORKER_NAME, WORKER_VERSION_QUERY, NULL};
    pid_t pid = spawn_with_socket(program, arguments, &socket_fd, error);
    if (pid < 0)
        return false;
    char version[64] = "";
    TEMP_FAILURE_RETRY(recv(socket_fd, version, sizeof version - 1, MSG_WAITALL));
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return g_str_equal(version, PROFD_VERSION) ||
           error_set(error, ERROR_FAILED,
                     "%s does not run, or is not of version " PROFD_VERSION ": install profd again",
                     program->path);
}

struct worker_program *worker_program_open(GError **error)
{
    scoped(worker_program) program = g_new(struct worker_program, 1);
    *program = (struct worker_program){.path_fd = -1};
    return open_executable(program, error) && check_version(program, error)
               ? g_steal_pointer(&program)
               : NULL;
}

/* Whether the executable has changed since it was opened. A package manager replaces the file, so
 * our descriptor keeps the old one. But cp overwrites the file in place. */
static bool is_overwritten(const struct worker_program *program)
{
    struct stat now;
    return fstat(program->path_fd, &now) < 0 || now.st_size != program->status.st_size ||
           now.st_mtim.tv_sec != program->status.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != program->status.st_mtim.tv_nsec;
}

pid_t worker_program_start(const struct worker_program *program, const char *role,
                           size_t memory_bytes, int *socket_fd, GError **error)
{
    if (is_overwritten(program)) {
        error_set(error, ERROR_FAILED, "%s has been overwritten: restart %s", program->path,
                  program_invocation_short_name);
        return -1;
    }
    g_autofree char *memory = g_strdup_printf("%zu", memory_bytes);
    char *arguments[] = {WORKER_NAME, (char *)role, memory, NULL};
    return spawn_with_socket(program, arguments, socket_fd, error);
}
