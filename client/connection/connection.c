#include "client/connection/connection.h"

#include <poll.h>
#include <stddef.h>

#include "common/error.h"
#include "common/stream/framing.h"

/* How long to wait for a daemon that sends nothing. This is well above the 5 s that the daemon may
 * wait for symbols, and above its start-up time on a slow machine. */
#define SILENCE_MAX_SECONDS 30
#define READ_BYTES (64u << 10)

struct connection {
    int fd;
    struct framing *framing;
};

const char *connection_default_socket(void)
{
    const char *variable = g_getenv(SOCKET_VARIABLE);
    return variable && *variable ? variable : DEFAULT_SOCKET;
}

socklen_t connection_address(const char *socket_path, struct sockaddr_un *address, GError **error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(socket_path);
    if (!length || length >= sizeof address->sun_path) {
        error_set(error, ERROR_USAGE,
                  "a socket's path has 1 to %zu bytes, not %zu: check --socket and %s",
                  sizeof address->sun_path - 1, length, SOCKET_VARIABLE);
        return 0;
    }
    memcpy(address->sun_path, socket_path, length);
    if (socket_path[0] == '@')
        address->sun_path[0] = '\0';
    return offsetof(struct sockaddr_un, sun_path) + length;
}

static void *fail_silent(GError **error)
{
    return error_set(error, ERROR_FAILED,
                     "profd has not answered for %d s: see `systemctl status profd`",
                     SILENCE_MAX_SECONDS);
}

static void *fail_to_connect(const char *socket_path, GError **error)
{
    int cause = errno;
    if (cause == EAGAIN)
        return fail_silent(error);
    if (cause != ENOENT && cause != ECONNREFUSED)
        g_set_error(error, PROFD_ERROR, cause, "cannot connect to %s: %s; check --socket and %s",
                    socket_path, g_strerror(cause), SOCKET_VARIABLE);
    else if (g_str_equal(socket_path, DEFAULT_SOCKET))
        g_set_error(error, PROFD_ERROR, cause,
                    "profd is not running: start it with `systemctl start profd`");
    else
        g_set_error(error, PROFD_ERROR, cause,
                    "profd is not running on %s: start it with `systemctl start profd` or "
                    "`profd --socket PATH`",
                    socket_path);
    return NULL;
}

bool connection_error_is_no_daemon(const GError *error)
{
    return g_error_matches(error, PROFD_ERROR, ENOENT) ||
           g_error_matches(error, PROFD_ERROR, ECONNREFUSED);
}

struct connection *connection_open(const char *socket_path, GError **error)
{
    struct sockaddr_un address;
    socklen_t address_size = connection_address(socket_path, &address, error);
    if (!address_size)
        return NULL;

    /* SO_SNDTIMEO also limits connect(), which blocks while the daemon's backlog is full. */
    struct timeval limit = {.tv_sec = SILENCE_MAX_SECONDS};
    scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0)
        return error_from_errno(error, "cannot make a socket");
    if (connect(fd, (struct sockaddr *)&address, address_size) < 0)
        return fail_to_connect(socket_path, error);

    struct connection *connection = g_new(struct connection, 1);
    connection->fd = g_steal_fd(&fd);
    connection->framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    return connection;
}

void connection_free(struct connection *connection)
{
    if (!connection)
        return;
    close(connection->fd);
    framing_free(connection->framing);
    g_free(connection);
}

bool connection_send(struct connection *connection, Profd__Request *request, GError **error)
{
    request->version = STREAM_VERSION;
    if (profd__request__get_packed_size(request) > REQUEST_MAX_BYTES)
        return error_set(error, ERROR_USAGE, "the filters are over the limit of %u KiB: give fewer",
                         REQUEST_MAX_BYTES >> 10);

    g_autoptr(GByteArray) bytes = g_byte_array_new();
    framing_append(bytes, &request->base);
    for (size_t sent = 0; sent < bytes->len;) {
        ssize_t size = TEMP_FAILURE_RETRY(
            send(connection->fd, bytes->data + sent, bytes->len - sent, MSG_NOSIGNAL));
        if (size < 0 && (errno == EPIPE || errno == ECONNRESET))
            break;
        if (size < 0)
            return error_from_errno(error, "cannot write to profd");
        sent += size;
    }
    return true;
}

struct connection *connection_ask(const char *socket_path, Profd__Request *request, GError **error)
{
    scoped(connection) connection = connection_open(socket_path, error);
    if (!connection || !connection_send(connection, request, error))
        return NULL;
    return g_steal_pointer(&connection);
}

int connection_fd(const struct connection *connection)
{
    return connection->fd;
}

/* Returns true if any bytes arrived. */
static bool receive(struct connection *connection, GError **error)
{
    uint8_t bytes[READ_BYTES];
    ssize_t size = recv(connection->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno == ECONNRESET))
        return error_set(error, ERROR_CUT_SHORT,
                         "profd hung up before it had finished: see `journalctl -u profd`");
    if (size < 0)
        return errno == EAGAIN ? NULL : error_from_errno(error, "cannot read from profd");
    framing_feed(connection->framing, bytes, size);
    return true;
}

const Profd__Record *connection_next(struct connection *connection, GError **error)
{
    g_autoptr(GError) damage = NULL;
    const Profd__Record *record;
    while (!(record = framing_next(connection->framing, &damage))) {
        if (damage)
            return error_set(error, ERROR_DAMAGED,
                             "the reply is %s; check that this is profd's socket", damage->message);
        if (!receive(connection, error))
            return NULL;
    }
    if (record->kind_case == PROFD__RECORD__KIND_FAILURE)
        return error_set(error, ERROR_FAILED, "%s", record->failure->message);
    return record;
}

bool connection_wait(struct connection *const *connections, size_t count, int interrupt_fd,
                     GError **error)
{
    g_autofree struct pollfd *watched = g_new(struct pollfd, count + 1);
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){connections[i] ? connections[i]->fd : -1, POLLIN, 0};
    watched[count] = (struct pollfd){interrupt_fd, POLLIN, 0};
    int ready = TEMP_FAILURE_RETRY(poll(watched, count + 1, SILENCE_MAX_SECONDS * 1000));
    if (ready < 0)
        return error_from_errno(error, "cannot wait for profd");
    if (!ready)
        return fail_silent(error);
    if (watched[count].revents)
        return error_set(error, ERROR_FAILED, "interrupted while waiting for profd");
    return true;
}

bool connection_check_interrupt(int interrupt_fd, GError **error)
{
    struct pollfd interrupt = {interrupt_fd, POLLIN, 0};
    return poll(&interrupt, 1, 0) <= 0 || connection_wait(NULL, 0, interrupt_fd, error);
}

const Profd__Record *connection_await(struct connection *connection, int interrupt_fd,
                                      GError **error)
{
    /* Check for Ctrl-C first. The loop below never checks while the daemon keeps sending. */
    if (!connection_check_interrupt(interrupt_fd, error))
        return NULL;

    for (;;) {
        GError *failure = NULL;
        const Profd__Record *record = connection_next(connection, &failure);
        if (failure)
            g_propagate_error(error, failure);
        if (record || failure || !connection_wait(&connection, 1, interrupt_fd, error))
            return record;
    }
}
