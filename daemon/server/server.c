#include "daemon/server/server.h"

#include <sys/socket.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/os/log.h"
#include "daemon/server/control-requests.h"
#include "daemon/server/descriptor-limit.h"
#include "daemon/server/history-reply.h"
#include "daemon/server/live-streams.h"

/* Rate limit on accepting, so that a flood of clients cannot starve the rest of the event loop. */
#define ACCEPT_INTERVAL_US 100000
#define ACCEPT_BURST 200
/* Before each batch is written, all waiting clients are accepted, in case they bring libprofd
 * rings. The listen backlog holds at most this many. */
#define COLLECT_MAX SOMAXCONN

struct server {
    sd_event *loop;
    int listen_fd;
    sd_event_source *accept_source;
    struct recorder *recorder;
    struct mark_clients *mark_clients;
    struct store *store;
    struct daemon_facts facts;
    gid_t privileged_group;
    struct quotas *quotas;
    struct live_streams *streams;
    struct blocking_pool *pool;
    int64_t spare_fds;
    GHashTable *connections;
    int64_t next_refusal_log_ns;
};

static void on_request(void *context, struct connection *connection, const Profd__Request *request)
{
    struct server *server = context;
    if (account_is_overdrawn(connection_account(connection))) {
        connection_fail(connection, "you have used your share of profd's time: wait a moment");
        return;
    }
    bool wants_samples = request->kind_case == PROFD__REQUEST__KIND_HISTORY ||
                         request->kind_case == PROFD__REQUEST__KIND_FOLLOW;
    if (wants_samples && connection_peer(connection)->pid_namespace == PID_NAMESPACE_UNKNOWN) {
        connection_fail(connection,
                        "cannot tell your PID namespace: the process that connected has ended, or "
                        "one of yours is stuck in an exec");
        return;
    }
    switch (request->kind_case) {
    case PROFD__REQUEST__KIND_STATUS:
        server->facts.connections = quotas_used(server->quotas, RESOURCE_CONNECTIONS);
        status_reply_start(server->loop, server->recorder, server->store, connection,
                           &server->facts);
        break;
    case PROFD__REQUEST__KIND_HISTORY:
        history_reply_start(server->loop, server->recorder, server->store, connection,
                            request->history);
        break;
    case PROFD__REQUEST__KIND_FOLLOW:
        live_streams_add(server->streams, connection, request->follow);
        break;
    case PROFD__REQUEST__KIND_MARK:
        control_request_mark(connection, server->recorder, request->mark);
        break;
    case PROFD__REQUEST__KIND_SUSPEND:
    case PROFD__REQUEST__KIND_RESUME:
        control_request_set_suspended(connection, server->recorder,
                                      request->kind_case == PROFD__REQUEST__KIND_SUSPEND);
        break;
    case PROFD__REQUEST__KIND_RING:
        connection_fail(connection, "a ring needs its descriptor: send both in one message");
        break;
    default:
        connection_fail(connection, "profd " PROFD_VERSION " does not know this request: upgrade "
                                    "it, and `systemctl restart profd`");
    }
}

static bool on_ring(void *context, const struct peer *peer, int fd, GError **error)
{
    struct server *server = context;
    if (mark_clients_add(server->mark_clients, peer->pid, peer->uid, fd, error))
        return true;
    g_prefix_error(error, "cannot take the ring of process %u: ", peer->pid);
    if (clock_boot_ns() >= server->next_refusal_log_ns) {
        log_line(LOG_NOTICE, "%s", (*error)->message);
        server->next_refusal_log_ns = clock_boot_ns() + 60 * NS_PER_S;
    }
    return false;
}

/* Returns false if no client was waiting, or none can be accepted now. */
static bool accept_client(struct server *server)
{
    static const struct connection_handler handler = {.on_request = on_request, .on_ring = on_ring};
    if (!peer_fds_can_accept(server->pool))
        return false;
    int fd = accept4(server->listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    struct peer peer;
    if (!peer_identify(fd, server->privileged_group, &peer)) {
        peer_fds_hang_up(server->pool, &(struct peer){.uid = UINT32_MAX}, fd);
        return true;
    }

    g_autoptr(GError) error = NULL;
    struct account *account = quotas_account(server->quotas, &peer);
    uint32_t open = quotas_used(server->quotas, RESOURCE_CONNECTIONS);
    if (!descriptor_limit_admits(server->spare_fds, open, peer.privileged, &error) ||
        !account_charge(account, RESOURCE_CONNECTIONS, &error)) {
        connection_refuse(fd, error->message);
        peer_fds_hang_up(server->pool, &peer, fd);
        return true;
    }
    struct connection *connection =
        connection_new(server->loop, fd, &peer, account, server->pool, server->connections);
    if (connection) {
        connection_set_handler(connection, &handler, server);
        connection_collect_ring(connection);
    }
    return true;
}

static int on_client(sd_event_source *, int, uint32_t, void *server)
{
    accept_client(server);
    return 0;
}

static void collect_rings(void *context)
{
    struct server *server = context;
    g_autoptr(GList) connections = g_hash_table_get_keys(server->connections);
    for (GList *each = connections; each; each = each->next)
        connection_collect_ring(each->data);
    for (int i = 0; i < COLLECT_MAX && accept_client(server); i++)
        continue;
}

struct server *server_new(sd_event *loop, struct blocking_pool *pool, int listen_fd,
                          struct recorder *recorder, struct mark_clients *mark_clients,
                          struct store *store, const struct daemon_facts *facts, GError **error)
{
    scoped(server) server = g_new(struct server, 1);
    *server = (struct server){
        .loop = loop,
        .listen_fd = listen_fd,
        .recorder = recorder,
        .mark_clients = mark_clients,
        .store = store,
        .facts = *facts,
        .privileged_group = peer_privileged_group(),
        .quotas = quotas_new(),
        .streams = live_streams_new(loop, recorder),
        .pool = pool,
        .spare_fds = descriptor_limit_spare(),
        .connections = g_hash_table_new(NULL, NULL),
    };
    if (sd_event_add_io(loop, &server->accept_source, listen_fd, EPOLLIN, on_client, server) < 0)
        return error_from_errno(error, "cannot watch the socket");
    sd_event_source_set_ratelimit(server->accept_source, ACCEPT_INTERVAL_US, ACCEPT_BURST);
    mark_clients_set_source(mark_clients, collect_rings, server);
    return g_steal_pointer(&server);
}

void server_free(struct server *server)
{
    mark_clients_set_source(server->mark_clients, NULL, NULL);
    sd_event_source_disable_unref(server->accept_source);
    g_list_free_full(g_hash_table_get_keys(server->connections), (GDestroyNotify)connection_free);
    g_hash_table_unref(server->connections);
    live_streams_free(server->streams);
    /* The store's tasks free the closed queries, and refund them. */
    if (quotas_used(server->quotas, RESOURCE_QUERIES))
        store_wait(server->store);
    quotas_free(server->quotas);
    g_free(server);
}
