#include "daemon/server/listener.h"

#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "common/error.h"

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Removes the socket file that a killed daemon has left behind. Fails if a daemon still answers
 * there. */
static bool clear_path(const struct sockaddr_un *address, GError **error)
{
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, ERROR_FAILED, "%s is not a socket: choose another --socket", path);
    scoped_fd int probe = new_socket();
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 || errno == EAGAIN)
        return error_set(error, ERROR_FAILED,
                         "another profd answers on %s: stop it, or choose another --socket", path);
    return unlink(path) == 0 || error_from_errno(error, "cannot replace %s", path);
}

static bool bind_path(struct listener *listener, const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    g_autofree char *folder = g_path_get_dirname(path);
    if (mkdir(folder, 0755) == 0)
        chmod(folder, 0755);
    if (!clear_path(&address, error))
        return false;

    mode_t mask = umask(0111);
    listener->fd = new_socket();
    int bound = bind(listener->fd, (const struct sockaddr *)&address, sizeof address);
    umask(mask);
    if (bound < 0 || listen(listener->fd, SOMAXCONN) < 0)
        return error_from_errno(error, "cannot listen on %s", path);
    listener->path = g_strdup(path);
    return true;
}

struct listener *listener_open(const char *path, GError **error)
{
    scoped(listener) listener = g_new0(struct listener, 1);
    listener->fd = -1;
    if (sd_listen_fds(true) < 1)
        return bind_path(listener, path, error) ? g_steal_pointer(&listener) : NULL;

    listener->fd = SD_LISTEN_FDS_START;
    if (sd_is_socket_unix(listener->fd, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_set(error, ERROR_FAILED,
                         "the socket passed in is not a listening Unix stream: see profd.socket");
    return g_unix_set_fd_nonblocking(listener->fd, TRUE, error) ? g_steal_pointer(&listener) : NULL;
}

void listener_free(struct listener *listener)
{
    if (listener->path)
        unlink(listener->path);
    fd_close(&listener->fd);
    g_free(listener->path);
    g_free(listener);
}
