#include "daemon/marks/mark-clients.h"

#include "common/clock.h"
#include "common/error.h"

#define RINGS_EACH_USER 512
#define RINGS_ALL_USERS 4096 /* root's are apart, and as many */
/* Twice what one ring may take, so that one program cannot silence its user's others. */
#define USER_ALLOWANCE ((struct allowance){1000000, 200000, 8000})
/* History is everyone's, so an ordinary user's entries must not push the samples out of it. */
#define BUDGET_A_SECOND 1000
#define BUDGET_MAX 2000000
/* Rings are read when samples are stored. Only one that would not last until then sets a timer. */
#define BUSY_CELLS_A_SECOND (MARK_RING_CELLS / 4)
#define BUSY_INTERVAL_US 50000
#define EXIT_GRACE_NS (2 * NS_PER_S)

struct user {
    uint32_t rings;
    struct share share;
};

struct mark_clients {
    sd_event *loop;
    sd_event_source *timer;
    const struct process_table *processes;
    GPtrArray *all;
    GHashTable *latest; /* struct sender, by pid */
    GHashTable *users;  /* struct user, by uid */
    uint32_t ordinary_rings;
    int64_t known_ns;
    int64_t renewed_ns;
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
        *user = (struct user){.share = {.allowance = USER_ALLOWANCE, .budget = BUDGET_MAX}};
        g_hash_table_insert(clients->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

/* Root's programs may go on as another user. Nobody else's ring may follow a setuid program. */
static bool may_speak_for(const struct mark_client *client, uint32_t uid)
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
    bool is_it =
        client->identity ? start_ns == client->identity->start_ns : start_ns <= client->since_ns;
    return is_it ? process : NULL;
}

/* Returns whether the ring may still be written to. */
static bool follow_process(const struct mark_clients *clients, struct mark_client *client)
{
    if (client->since_ns > clients->known_ns)
        return client->until_ns == INT64_MAX;
    const struct process *process = mark_clients_process(clients, client);
    if (!process)
        return false;
    if (process->exec_ns > client->since_ns)
        client->until_ns = MIN(client->until_ns, process->exec_ns);
    bool is_current = client->until_ns == INT64_MAX;
    if ((is_current || !client->identity) && may_speak_for(client, process->identity->uid)) {
        g_clear_pointer(&client->identity, identity_unref);
        client->identity = identity_ref(process->identity);
    }
    return is_current && !process->exit_ns;
}

/* Returns whether its ring is filling fast. */
static bool read_client(struct mark_clients *clients, struct mark_client *client)
{
    bool is_open = follow_process(clients, client);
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
    return is_open && cells * NS_PER_S / BUSY_CELLS_A_SECOND > elapsed_ns;
}

/* A user is remembered until their budget is whole, or a new process would start afresh. */
static gboolean renew_user(void *uid, void *value, void *elapsed_ns)
{
    struct share *share = &((struct user *)value)->share;
    int64_t earned = *(int64_t *)elapsed_ns / (NS_PER_S / BUDGET_A_SECOND);
    share->allowance = USER_ALLOWANCE;
    /* Root's is filled each time, with more than its allowance can spend. */
    share->budget = uid ? MIN(share->budget + earned, BUDGET_MAX) : BUDGET_MAX;
    return !share->buffers && share->budget == BUDGET_MAX;
}

static void renew_allowances(struct mark_clients *clients)
{
    int64_t now_ns = clock_boot_ns();
    /* A little short of a second, as is the time between two batches. */
    if (now_ns < clients->renewed_ns + 850 * NS_PER_MS)
        return;
    int64_t elapsed_ns = now_ns - clients->renewed_ns;
    clients->renewed_ns = now_ns;
    g_hash_table_foreach_remove(clients->users, renew_user, &elapsed_ns);
    for (size_t i = 0; i < clients->all->len; i++)
        mark_buffer_renew_allowance(((struct mark_client *)clients->all->pdata[i])->buffer);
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
    renew_allowances(clients);
    for (size_t i = 0; i < clients->all->len; i++)
        if (read_client(clients, clients->all->pdata[i]))
            read_soon(clients);
}

static bool has_room(struct mark_clients *clients, uint32_t uid, GError **error)
{
    uint32_t limit = uid ? RINGS_EACH_USER : RINGS_ALL_USERS;
    if (find_user(clients, uid)->rings >= limit)
        return error_set(error, ERROR_FAILED, "its user has %u rings, which is the limit", limit);
    if (uid && clients->ordinary_rings >= RINGS_ALL_USERS)
        return error_set(error, ERROR_FAILED, "users have %u rings, which is the limit",
                         RINGS_ALL_USERS);
    return true;
}

bool mark_clients_add(struct mark_clients *clients, uint32_t pid, uint32_t uid, int ring_fd,
                      int64_t known_ns, GError **error)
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
        .buffer = mark_buffer_new(&find_user(clients, uid)->share),
        .thread_ids = thread_id_map_new(),
        .lost = earlier ? 0 : ring_reader_unread_before(reader),
        .reader = reader,
        .earlier = earlier,
        .read_ns = ring_reader_created_ns(reader),
    };
    if (earlier && may_speak_for(client, earlier->uid))
        earlier->until_ns = MIN(earlier->until_ns, client->since_ns);
    g_ptr_array_add(clients->all, client);
    g_hash_table_insert(clients->latest, GUINT_TO_POINTER(pid), client);
    find_user(clients, uid)->rings++;
    clients->ordinary_rings += uid != 0;
    clients->known_ns = known_ns;
    follow_process(clients, client);
    read_soon(clients);
    return true;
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
            client->identity->start_ns == start_ns && may_speak_for(client, uid))
            return client;
    return NULL;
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
