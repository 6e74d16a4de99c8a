#include "daemon/marks/mark-clients.h"

#include "common/clock.h"
#include "common/error.h"

#define RINGS_PER_USER 512
#define RINGS_ALL_USERS 4096 /* root has a separate limit of the same size */
/* A user's quota is at least twice one ring's, so that one program cannot starve the others. */
#define USER_QUOTA ((struct mark_quota){1000000, 200000, 8000})
/* Rate limit on storing an ordinary user's marks and regions. All users share history, so one
 * user's entries must not push the samples out of it. */
#define HISTORY_CREDIT_PER_SECOND 1000
#define HISTORY_CREDIT_MAX 2000000
/* Rings are read whenever a batch is stored. A ring that fills faster than this could overflow
 * before the next batch, so a timer reads it after BUSY_INTERVAL_US. */
#define BUSY_CELLS_PER_SECOND (MARK_RING_CELLS / 4)
#define BUSY_INTERVAL_US 50000
#define EXIT_GRACE_NS (2 * NS_PER_S)

struct user {
    uint32_t rings;
    struct mark_account account;
};

struct callback {
    void (*call)(void *context);
    void *context;
};

struct mark_clients {
    struct callback source;
    struct callback on_added;
    sd_event *loop;
    sd_event_source *timer;
    const struct process_table *processes;
    GPtrArray *all;
    GHashTable *latest; /* the newest struct mark_client, by pid */
    GHashTable *users;  /* struct user, by uid */
    uint32_t ordinary_rings;
    int64_t known_ns;
    int64_t refilled_ns;
};

static void mark_client_free(void *pointer)
{
    struct mark_client *client = pointer;
    g_clear_pointer(&client->reader, ring_reader_free);
    g_clear_pointer(&client->identity, identity_unref);
    mark_buffer_free(client->buffer);
    thread_id_map_free(client->thread_ids);
    g_free(client);
}

struct mark_clients *mark_clients_new(sd_event *loop, const struct process_table *processes)
{
    struct mark_clients *clients = g_new0(struct mark_clients, 1);
    clients->loop = loop;
    clients->processes = processes;
    clients->all = g_ptr_array_new_with_free_func(mark_client_free);
    clients->latest = g_hash_table_new(NULL, NULL);
    clients->users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return clients;
}

void mark_clients_free(struct mark_clients *clients)
{
    sd_event_source_disable_unref(clients->timer);
    g_ptr_array_unref(clients->all);
    g_hash_table_unref(clients->latest);
    g_hash_table_unref(clients->users);
    g_free(clients);
}

static struct user *find_user(struct mark_clients *clients, uint32_t uid)
{
    struct user *user = g_hash_table_lookup(clients->users, GUINT_TO_POINTER(uid));
    if (!user) {
        user = g_new(struct user, 1);
        *user =
            (struct user){.account = {.quota = USER_QUOTA, .history_credit = HISTORY_CREDIT_MAX}};
        g_hash_table_insert(clients->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

/* Whether the client's records apply to its process while that runs as `uid`. A root program may
 * change its uid and keep its ring. Any other user's ring must not apply to a setuid program. */
static bool may_annotate(const struct mark_client *client, uint32_t uid)
{
    return client->uid == 0 || client->uid == uid;
}

const struct process *mark_clients_process(const struct mark_clients *clients,
                                           const struct mark_client *client)
{
    const struct process *process = process_table_find(clients->processes, client->pid);
    if (!process)
        return NULL;
    int64_t start_ns = process->identity->start_ns;
    bool is_same =
        client->identity ? start_ns == client->identity->start_ns : start_ns <= client->since_ns;
    return is_same ? process : NULL;
}

/* Updates the client's identity and end time from the process table. Returns whether the program
 * may still write to the ring. */
static bool sync_with_process(const struct mark_clients *clients, struct mark_client *client)
{
    if (client->since_ns > clients->known_ns)
        return client->until_ns == INT64_MAX;
    const struct process *process = mark_clients_process(clients, client);
    /* After lost sideband records, the scan of /proc may yet find the process. */
    if (!process)
        return process_table_is_incomplete(clients->processes) && !client->identity;
    if (process->exec_ns > client->since_ns)
        client->until_ns = MIN(client->until_ns, process->exec_ns);
    bool is_current = client->until_ns == INT64_MAX;
    if ((is_current || !client->identity) && may_annotate(client, process->identity->uid)) {
        g_clear_pointer(&client->identity, identity_unref);
        client->identity = identity_ref(process->identity);
    }
    return is_current && !process->exit_ns;
}

/* Returns whether the client's ring is filling fast. */
static bool read_client(struct mark_clients *clients, struct mark_client *client)
{
    bool is_open = sync_with_process(clients, client);
    if (!client->reader)
        return false;
    struct user *user = find_user(clients, client->uid);
    int64_t cells = mark_buffer_read(client->buffer, client->reader);
    client->lost += ring_reader_take_lost(client->reader, !is_open);
    int64_t elapsed_ns = clock_boot_ns() - client->read_ns;
    client->read_ns += elapsed_ns;
    if (!is_open) {
        g_clear_pointer(&client->reader, ring_reader_free);
        user->rings--;
        clients->ordinary_rings -= client->uid != 0;
    }
    return is_open && cells * NS_PER_S / BUSY_CELLS_PER_SECOND > elapsed_ns;
}

/* Returns true if the user can be removed. A user is kept until `history_credit` is full again.
 * Otherwise, starting a new process would reset the credit. */
static gboolean refill_user(void *uid, void *value, void *elapsed_ns)
{
    struct mark_account *account = &((struct user *)value)->account;
    int64_t earned = *(int64_t *)elapsed_ns / (NS_PER_S / HISTORY_CREDIT_PER_SECOND);
    account->quota = USER_QUOTA;
    /* Root has no rate limit on history: it gets full credit each time, which is more than
     * USER_QUOTA lets it spend. */
    account->history_credit =
        uid ? MIN(account->history_credit + earned, HISTORY_CREDIT_MAX) : HISTORY_CREDIT_MAX;
    return !account->buffers && account->history_credit == HISTORY_CREDIT_MAX;
}

static void refill_quotas(struct mark_clients *clients)
{
    int64_t now_ns = clock_boot_ns();
    /* Quotas are refilled after a little under a second, because two batches can be less than a
     * second apart. */
    if (now_ns < clients->refilled_ns + 850 * NS_PER_MS)
        return;
    int64_t elapsed_ns = now_ns - clients->refilled_ns;
    clients->refilled_ns = now_ns;
    g_hash_table_foreach_remove(clients->users, refill_user, &elapsed_ns);
    for (size_t i = 0; i < clients->all->len; i++)
        mark_buffer_refill_quota(((struct mark_client *)clients->all->pdata[i])->buffer);
}

static int on_timer(sd_event_source *, uint64_t, void *context)
{
    struct mark_clients *clients = context;
    clients->timer = sd_event_source_disable_unref(clients->timer);
    mark_clients_read(clients, clients->known_ns);
    return 0;
}

static void read_soon(struct mark_clients *clients)
{
    if (!clients->timer)
        sd_event_add_time_relative(clients->loop, &clients->timer, CLOCK_MONOTONIC,
                                   BUSY_INTERVAL_US, 1000, on_timer, clients);
}

void mark_clients_read(struct mark_clients *clients, int64_t known_ns)
{
    clients->known_ns = known_ns;
    refill_quotas(clients);
    for (size_t i = 0; i < clients->all->len; i++)
        if (read_client(clients, clients->all->pdata[i]))
            read_soon(clients);
}

static bool has_room(struct mark_clients *clients, uint32_t uid, GError **error)
{
    uint32_t limit = uid ? RINGS_PER_USER : RINGS_ALL_USERS;
    if (find_user(clients, uid)->rings >= limit)
        return error_set(error, ERROR_FAILED,
                         "its user has %u processes connected, which is the limit", limit);
    if (uid && clients->ordinary_rings >= RINGS_ALL_USERS)
        return error_set(error, ERROR_FAILED,
                         "ordinary users have %u processes connected, which is the limit",
                         RINGS_ALL_USERS);
    return true;
}

bool mark_clients_add(struct mark_clients *clients, uint32_t pid, uint32_t uid, int ring_fd,
                      GError **error)
{
    if (!pid)
        return error_set(error, ERROR_FAILED, "its process is outside profd's PID namespace");
    struct ring_reader *reader =
        has_room(clients, uid, error) ? ring_reader_new(ring_fd, error) : NULL;
    if (!reader)
        return false;

    struct mark_client *earlier = g_hash_table_lookup(clients->latest, GUINT_TO_POINTER(pid));
    struct mark_client *client = g_new(struct mark_client, 1);
    *client = (struct mark_client){
        .pid = pid,
        .uid = uid,
        .since_ns = ring_reader_created_ns(reader),
        .until_ns = INT64_MAX,
        .buffer = mark_buffer_new(&find_user(clients, uid)->account),
        .thread_ids = thread_id_map_new(),
        .lost = earlier ? 0 : ring_reader_unread_before(reader),
        .reader = reader,
        .earlier = earlier,
        .read_ns = ring_reader_created_ns(reader),
    };
    if (earlier && may_annotate(client, earlier->uid))
        earlier->until_ns = MIN(earlier->until_ns, client->since_ns);
    g_ptr_array_add(clients->all, client);
    g_hash_table_insert(clients->latest, GUINT_TO_POINTER(pid), client);
    find_user(clients, uid)->rings++;
    clients->ordinary_rings += uid != 0;
    read_soon(clients);
    if (clients->on_added.call)
        clients->on_added.call(clients->on_added.context);
    return true;
}

void mark_clients_match(struct mark_clients *clients, int64_t known_ns)
{
    clients->known_ns = known_ns;
    for (size_t i = 0; i < clients->all->len; i++) {
        struct mark_client *client = clients->all->pdata[i];
        if (!client->identity)
            sync_with_process(clients, client);
    }
}

void mark_clients_set_source(struct mark_clients *clients, void (*source)(void *context),
                             void *context)
{
    clients->source = (struct callback){source, context};
}

void mark_clients_collect(struct mark_clients *clients)
{
    if (clients->source.call)
        clients->source.call(clients->source.context);
}

void mark_clients_listen(struct mark_clients *clients, void (*on_added)(void *context),
                         void *context)
{
    clients->on_added = (struct callback){on_added, context};
}

void mark_clients_reset_reported(struct mark_clients *clients)
{
    for (size_t i = 0; i < clients->all->len; i++)
        ((struct mark_client *)clients->all->pdata[i])->is_reported = false;
}

static bool is_gone(const struct mark_clients *clients, const struct mark_client *client,
                    int64_t known_ns)
{
    return !client->reader && client->read_ns + EXIT_GRACE_NS < known_ns &&
           (client->until_ns != INT64_MAX || !mark_clients_process(clients, client));
}

void mark_clients_sweep(struct mark_clients *clients, int64_t known_ns)
{
    size_t count = 0;
    g_autofree struct mark_client **before = (void *)g_ptr_array_steal(clients->all, &count);
    g_hash_table_remove_all(clients->latest);
    for (size_t i = 0; i < count; i++) {
        struct mark_client *client = before[i];
        if (is_gone(clients, client, known_ns)) {
            mark_client_free(client);
            continue;
        }
        client->earlier = g_hash_table_lookup(clients->latest, GUINT_TO_POINTER(client->pid));
        g_hash_table_insert(clients->latest, GUINT_TO_POINTER(client->pid), client);
        g_ptr_array_add(clients->all, client);
    }
}

void mark_clients_note_exec(struct mark_clients *clients, uint32_t pid, int64_t time_ns)
{
    struct mark_client *client = g_hash_table_lookup(clients->latest, GUINT_TO_POINTER(pid));
    for (; client; client = client->earlier)
        if (client->since_ns < time_ns)
            client->until_ns = MIN(client->until_ns, time_ns);
}

struct mark_client *mark_clients_find(const struct mark_clients *clients, uint32_t pid,
                                      int64_t start_ns, uint32_t uid, int64_t time_ns)
{
    struct mark_client *client = g_hash_table_lookup(clients->latest, GUINT_TO_POINTER(pid));
    for (; client; client = client->earlier)
        if (client->since_ns <= time_ns && time_ns < client->until_ns && client->identity &&
            client->identity->start_ns == start_ns && may_annotate(client, uid))
            return client;
    return NULL;
}

GHashTable *mark_clients_list_suspending(const struct mark_clients *clients)
{
    GHashTable *pids = NULL;
    const GPtrArray *all = mark_clients_all(clients);
    for (guint i = 0; i < all->len; i++) {
        const struct mark_client *client = all->pdata[i];
        if (mark_buffer_has_recent_change(client->buffer))
            g_hash_table_add(pids = pids ?: g_hash_table_new(NULL, NULL),
                             GUINT_TO_POINTER(client->pid));
    }
    return pids;
}

int64_t mark_clients_next_change_ns(const struct mark_clients *clients, uint32_t pid,
                                    int64_t time_ns)
{
    int64_t next_ns = INT64_MAX;
    const struct mark_client *client = g_hash_table_lookup(clients->latest, GUINT_TO_POINTER(pid));
    for (; client; client = client->earlier) {
        int64_t edge_ns = client->since_ns > time_ns ? client->since_ns : client->until_ns;
        if (edge_ns > time_ns)
            next_ns = MIN(next_ns, edge_ns);
    }
    return next_ns;
}

const GPtrArray *mark_clients_all(const struct mark_clients *clients)
{
    return clients->all;
}
