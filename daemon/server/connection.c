#include "daemon/server/connection.h"

#include <sys/socket.h>

#include "common/clock.h"

/* A peer is disconnected if it takes too long to send its request, or stops reading. */
#define REQUEST_TIMEOUT_US 10000000
#define STALL_TIMEOUT_US 300000000
/* Reading a peer's PID namespace times out after NAMESPACE_LIMIT_S. Each user may have
 * NAMESPACE_READS_MAX such reads queued. */
#define NAMESPACE_LIMIT_S 1
#define NAMESPACE_READS_MAX 4096

struct connection {
    int fd;
    struct peer peer;
    struct account *account;
    struct blocking_pool *pool;
    GHashTable *all;
    sd_event_source *io;
    sd_event_source *deadline;
    struct blocking_job *namespace_job; /* while this runs, no request is read */
    const struct connection_handler *handler;
    void *context;

    struct framing *requests;
    GByteArray *output;
    size_t sent_bytes; /* of `output` */
    bool has_request;
    bool input_ended;
    bool finishing;
};

static void watch(struct connection *connection)
{
    bool reads = !connection->input_ended && !connection->finishing;
    bool writes = connection->output->len || connection->finishing;
    sd_event_source_set_io_events(connection->io, (reads ? EPOLLIN : 0) | (writes ? EPOLLOUT : 0));
}

static void set_deadline(struct connection *connection, uint64_t timeout_us)
{
    sd_event_source_set_time_relative(connection->deadline, timeout_us);
    sd_event_source_set_enabled(connection->deadline, SD_EVENT_ONESHOT);
}

static int on_deadline(sd_event_source *, uint64_t, void *connection)
{
    connection_free(connection);
    return 0;
}

static ssize_t receive(struct connection *connection, uint8_t *bytes, size_t size, int *fd)
{
    ssize_t received =
        peer_fds_receive(connection->pool, &connection->peer, connection->fd, bytes, size, fd);
    if (received < 0 && errno == ETOOMANYREFS) {
        /* The Failure must not land in the middle of a Record. */
        if (!connection->output->len)
            connection_refuse(connection->fd,
                              "too many descriptors are still being closed: try again later");
        errno = ETOOMANYREFS;
    }
    return received;
}

static void serve_ring(struct connection *connection, const uint8_t *bytes, size_t size, int fd)
{
    int64_t since_ns = clock_boot_ns();
    framing_feed(connection->requests, bytes, size);
    g_autoptr(GError) error = NULL;
    const Profd__Request *request = framing_next(connection->requests, &error);
    if (!request || request->kind_case != PROFD__REQUEST__KIND_RING || fd < 0)
        connection_refuse(connection->fd, "only a ring may come with a descriptor");
    else if (account_is_overdrawn(connection->account))
        connection_refuse(connection->fd, "you have used your share of profd's time");
    else if (!connection->handler->on_ring(connection->context, &connection->peer, fd, &error))
        connection_refuse(connection->fd, error->message);
    account_charge_time(connection->account, clock_boot_ns() - since_ns);
}

/* Serves a ring request if one has arrived. Returns true if so: the connection is then finished. */
static bool read_ring(struct connection *connection)
{
    if (connection->has_request || !connection->handler->on_ring ||
        !peer_fds_is_next(connection->fd))
        return false;
    uint8_t bytes[64];
    int fd = -1;
    ssize_t size = receive(connection, bytes, sizeof bytes, &fd);
    if (size >= 0)
        serve_ring(connection, bytes, size, fd);
    peer_fds_close(connection->pool, &connection->peer, fd);
    return true;
}

void connection_collect_ring(struct connection *connection)
{
    if (read_ring(connection))
        connection_free(connection);
}

static bool read_requests(struct connection *connection)
{
    if (read_ring(connection))
        return false;
    uint8_t bytes[4096];
    ssize_t size = receive(connection, bytes, sizeof bytes, NULL);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR;
    connection->input_ended = size == 0;
    if (connection->input_ended && !connection->has_request)
        connection_fail(connection, "profd cannot read the request: it is cut short");
    framing_feed(connection->requests, bytes, size);

    int64_t since_ns = clock_boot_ns();
    g_autoptr(GError) error = NULL;
    const Profd__Request *request = NULL;
    while (!connection->finishing && (request = framing_next(connection->requests, &error))) {
        connection->has_request = true;
        if (!connection->output->len)
            sd_event_source_set_enabled(connection->deadline, SD_EVENT_OFF);
        if (connection->handler->on_request)
            connection->handler->on_request(connection->context, connection, request);
        else
            connection_fail(connection, "a connection carries one request: open another");
    }
    if (error)
        connection_fail(connection, "profd cannot read the request: %s", error->message);
    account_charge_time(connection->account, clock_boot_ns() - since_ns);
    return true;
}

static bool write_output(struct connection *connection)
{
    GByteArray *output = connection->output;
    if (output->len) {
        ssize_t size = send(connection->fd, output->data + connection->sent_bytes,
                            output->len - connection->sent_bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0)
            return errno == EAGAIN || errno == EINTR;
        connection->sent_bytes += size;
        account_buffer(connection->account, -size);
        set_deadline(connection, STALL_TIMEOUT_US);
    }
    /* Drop the sent bytes once they are half of the buffer. Otherwise the buffer would keep growing
     * for a reader that never quite catches up. */
    if (connection->sent_bytes >= output->len / 2) {
        g_byte_array_remove_range(output, 0, connection->sent_bytes);
        connection->sent_bytes = 0;
    }
    if (output->len)
        return true;
    if (connection->finishing)
        return false;
    sd_event_source_set_enabled(connection->deadline, SD_EVENT_OFF);
    if (connection->handler->on_drained)
        connection->handler->on_drained(connection->context);
    return true;
}

static int on_io(sd_event_source *, int, uint32_t events, void *context)
{
    struct connection *connection = context;
    /* Read before handling a hang-up, because some clients close without waiting for a reply. */
    bool alive = (!(events & EPOLLIN) || read_requests(connection)) &&
                 !(events & (EPOLLHUP | EPOLLERR)) &&
                 (!(events & EPOLLOUT) || write_output(connection));
    if (alive)
        watch(connection);
    else
        connection_free(connection);
    return 0;
}

struct namespace_task {
    uint32_t pid;
    int64_t accepted_ns;
    uint32_t pid_namespace;
};

static void run_read_namespace(void *data)
{
    struct namespace_task *task = data;
    task->pid_namespace = peer_read_pid_namespace(task->pid, task->accepted_ns);
}

static void finish_read_namespace(void *context, void *data)
{
    struct connection *connection = context;
    const struct namespace_task *task = data;
    connection->namespace_job = NULL;
    if (task)
        connection->peer.pid_namespace = task->pid_namespace;
    sd_event_source_set_enabled(connection->io, SD_EVENT_ON);
}

static void start_read_namespace(struct connection *connection)
{
    /* The type has its own threads, so that stuck mounts cannot lock containers' clients out. */
    static const struct queue_type queue = {.max_threads = 4, .max_threads_in_all = 64};
    static const struct job_type type = {run_read_namespace, finish_read_namespace, g_free,
                                         NAMESPACE_LIMIT_S, &queue};
    struct peer *peer = &connection->peer;
    peer->pid_namespace = PID_NAMESPACE_UNKNOWN;
    if (blocking_pool_count(connection->pool, &queue, peer->uid) >= NAMESPACE_READS_MAX)
        return;
    struct namespace_task task = {.pid = peer->pid, .accepted_ns = clock_boot_ns()};
    connection->namespace_job = blocking_pool_start(connection->pool, peer->uid, &type,
                                                    g_memdup2(&task, sizeof task), connection);
    sd_event_source_set_enabled(connection->io, SD_EVENT_OFF);
}

struct connection *connection_new(sd_event *loop, int fd, const struct peer *peer,
                                  struct account *account, struct blocking_pool *pool,
                                  GHashTable *all)
{
    static const struct connection_handler nobody = {0};
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .fd = fd,
        .peer = *peer,
        .account = account,
        .pool = pool,
        .all = all,
        .handler = &nobody,
        .requests = framing_new(&profd__request__descriptor, REQUEST_MAX_BYTES),
        .output = g_byte_array_new(),
    };
    g_hash_table_add(all, connection);
    /* Without this option, a read would discard an out-of-band byte and close its descriptors in
     * the event loop. */
    setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &(int){1}, sizeof(int));
    if (sd_event_add_io(loop, &connection->io, fd, EPOLLIN, on_io, connection) < 0 ||
        sd_event_add_time_relative(loop, &connection->deadline, CLOCK_MONOTONIC, REQUEST_TIMEOUT_US,
                                   0, on_deadline, connection) < 0)
        g_clear_pointer(&connection, connection_free);
    /* sd-event always runs a higher priority first. So ordinary users' requests get the same low
     * priority as history replies, or one user's constant requests would starve every query. */
    else if (!peer->privileged)
        sd_event_source_set_priority(connection->io, SD_EVENT_PRIORITY_IDLE);
    if (connection && peer->pid_namespace == PID_NAMESPACE_UNREAD)
        start_read_namespace(connection);
    return connection;
}

void connection_free(struct connection *connection)
{
    if (connection->handler->on_closed)
        connection->handler->on_closed(connection->context);
    if (connection->namespace_job)
        blocking_job_cancel(connection->namespace_job);
    sd_event_source_disable_unref(connection->io);
    sd_event_source_disable_unref(connection->deadline);
    account_buffer(connection->account, -(int64_t)connection_waiting_bytes(connection));
    account_refund(connection->account, RESOURCE_CONNECTIONS);
    g_hash_table_remove(connection->all, connection);
    peer_fds_hang_up(connection->pool, &connection->peer, connection->fd);
    framing_free(connection->requests);
    g_byte_array_unref(connection->output);
    g_free(connection);
}

void connection_set_handler(struct connection *connection, const struct connection_handler *handler,
                            void *context)
{
    connection->handler = handler;
    connection->context = context;
}

const struct peer *connection_peer(const struct connection *connection)
{
    return &connection->peer;
}

struct account *connection_account(const struct connection *connection)
{
    return connection->account;
}

void connection_send(struct connection *connection, const GByteArray *records)
{
    if (connection->finishing || !records->len)
        return;
    if (!connection->output->len)
        set_deadline(connection, STALL_TIMEOUT_US);
    g_byte_array_append(connection->output, records->data, records->len);
    account_buffer(connection->account, records->len);
    watch(connection);
}

size_t connection_waiting_bytes(const struct connection *connection)
{
    return connection->output->len - connection->sent_bytes;
}

void connection_finish(struct connection *connection, const Profd__Record *last)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (last)
        framing_append(bytes, &last->base);
    connection_send(connection, bytes);
    connection->finishing = true;
    set_deadline(connection, STALL_TIMEOUT_US);
    watch(connection);
}

static GByteArray *failure_bytes(const char *message)
{
    Profd__Failure failure = PROFD__FAILURE__INIT;
    failure.message = (char *)message;
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_FAILURE;
    record.failure = &failure;
    GByteArray *bytes = g_byte_array_new();
    framing_append(bytes, &record.base);
    return bytes;
}

void connection_fail(struct connection *connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GByteArray) bytes = failure_bytes(message);
    connection_send(connection, bytes);
    connection_finish(connection, NULL);
}

void connection_refuse(int fd, const char *message)
{
    g_autoptr(GByteArray) bytes = failure_bytes(message);
    send(fd, bytes->data, bytes->len, MSG_DONTWAIT | MSG_NOSIGNAL);
}
