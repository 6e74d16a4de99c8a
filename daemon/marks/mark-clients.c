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
#define AFTERLIFE_NS (2 * NS_PER_S)

struct user {
    uint32_t rings;
    struct share share;
};

struct senders {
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

static void sender_free(void *pointer)
{
    struct sender *sender = pointer;
    g_clear_pointer(&sender->reader, ring_reader_free);
    g_clear_pointer(&sender->identity, identity_unref);
    diary_free(sender->diary);
    roster_free(sender->roster);
    g_free(sender);
}

struct senders *senders_new(sd_event *loop, const struct process_table *processes)
{
    struct senders *senders = g_new0(struct senders, 1);
    senders->loop = loop;
    senders->processes = processes;
    senders->all = g_ptr_array_new_with_free_func(sender_free);
    senders->latest = g_hash_table_new(NULL, NULL);
    senders->users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return senders;
}

void senders_free(struct senders *senders)
{
    sd_event_source_disable_unref(senders->timer);
    g_ptr_array_unref(senders->all);
    g_hash_table_unref(senders->latest);
    g_hash_table_unref(senders->users);
    g_free(senders);
}

static struct user *find_user(struct senders *senders, uint32_t uid)
{
    struct user *user = g_hash_table_lookup(senders->users, GUINT_TO_POINTER(uid));
    if (!user) {
        user = g_new(struct user, 1);
        *user = (struct user){.share = {.allowance = USER_ALLOWANCE, .budget = BUDGET_MAX}};
        g_hash_table_insert(senders->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

/* Root's programs may go on as another user. Nobody else's ring may follow a setuid program. */
static bool may_speak_for(const struct sender *sender, uint32_t uid)
{
    return sender->uid == 0 || sender->uid == uid;
}

const struct process *senders_process(const struct senders *senders, const struct sender *sender)
{
    const struct process *process = process_table_find(senders->processes, sender->pid);
    if (!process)
        return NULL;
    int64_t start_ns = process->identity->start_ns;
    bool is_it =
        sender->identity ? start_ns == sender->identity->start_ns : start_ns <= sender->since_ns;
    return is_it ? process : NULL;
}

/* Returns whether the ring may still be written to. */
static bool follow_process(const struct senders *senders, struct sender *sender)
{
    if (sender->since_ns > senders->known_ns)
        return sender->until_ns == INT64_MAX;
    const struct process *process = senders_process(senders, sender);
    if (!process)
        return false;
    if (process->exec_ns > sender->since_ns)
        sender->until_ns = MIN(sender->until_ns, process->exec_ns);
    bool is_current = sender->until_ns == INT64_MAX;
    if ((is_current || !sender->identity) && may_speak_for(sender, process->identity->uid)) {
        g_clear_pointer(&sender->identity, identity_unref);
        sender->identity = identity_ref(process->identity);
    }
    return is_current && !process->exit_ns;
}

/* Returns whether its ring is filling fast. */
static bool read_sender(struct senders *senders, struct sender *sender)
{
    bool is_open = follow_process(senders, sender);
    if (!sender->reader)
        return false;
    struct user *user = find_user(senders, sender->uid);
    int64_t cells = diary_read(sender->diary, sender->reader);
    sender->lost += ring_reader_take_lost(sender->reader, !is_open);
    int64_t elapsed_ns = clock_boot_ns() - sender->read_ns;
    sender->read_ns += elapsed_ns;
    if (!is_open) {
        g_clear_pointer(&sender->reader, ring_reader_free);
        user->rings--;
        senders->ordinary_rings -= sender->uid != 0;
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
    return !share->diaries && share->budget == BUDGET_MAX;
}

static void renew_allowances(struct senders *senders)
{
    int64_t now_ns = clock_boot_ns();
    /* A little short of a second, as is the time between two batches. */
    if (now_ns < senders->renewed_ns + 850 * NS_PER_MS)
        return;
    int64_t elapsed_ns = now_ns - senders->renewed_ns;
    senders->renewed_ns = now_ns;
    g_hash_table_foreach_remove(senders->users, renew_user, &elapsed_ns);
    for (size_t i = 0; i < senders->all->len; i++)
        diary_renew_allowance(((struct sender *)senders->all->pdata[i])->diary);
}

static int on_timer(sd_event_source *, uint64_t, void *context)
{
    struct senders *senders = context;
    senders->timer = sd_event_source_disable_unref(senders->timer);
    senders_read(senders, senders->known_ns);
    return 0;
}

static void read_soon(struct senders *senders)
{
    if (!senders->timer)
        sd_event_add_time_relative(senders->loop, &senders->timer, CLOCK_MONOTONIC,
                                   BUSY_INTERVAL_US, 1000, on_timer, senders);
}

void senders_read(struct senders *senders, int64_t known_ns)
{
    senders->known_ns = known_ns;
    renew_allowances(senders);
    for (size_t i = 0; i < senders->all->len; i++)
        if (read_sender(senders, senders->all->pdata[i]))
            read_soon(senders);
}

static bool has_room(struct senders *senders, uint32_t uid, GError **error)
{
    uint32_t limit = uid ? RINGS_EACH_USER : RINGS_ALL_USERS;
    if (find_user(senders, uid)->rings >= limit)
        return error_set(error, ERROR_FAILED, "its user has %u rings, which is the limit", limit);
    if (uid && senders->ordinary_rings >= RINGS_ALL_USERS)
        return error_set(error, ERROR_FAILED, "users have %u rings, which is the limit",
                         RINGS_ALL_USERS);
    return true;
}

bool senders_add(struct senders *senders, uint32_t pid, uint32_t uid, int ring_fd, int64_t known_ns,
                 GError **error)
{
    if (!pid)
        return error_set(error, ERROR_FAILED, "its process is outside profd's PID namespace");
    struct ring_reader *reader =
        has_room(senders, uid, error) ? ring_reader_new(ring_fd, error) : NULL;
    if (!reader)
        return false;

    struct sender *earlier = g_hash_table_lookup(senders->latest, GUINT_TO_POINTER(pid));
    struct sender *sender = g_new(struct sender, 1);
    *sender = (struct sender){
        .pid = pid,
        .uid = uid,
        .since_ns = ring_reader_created_ns(reader),
        .until_ns = INT64_MAX,
        .diary = diary_new(&find_user(senders, uid)->share),
        .roster = roster_new(),
        .lost = earlier ? 0 : ring_reader_unread_before(reader),
        .reader = reader,
        .earlier = earlier,
        .read_ns = ring_reader_created_ns(reader),
    };
    if (earlier && may_speak_for(sender, earlier->uid))
        earlier->until_ns = MIN(earlier->until_ns, sender->since_ns);
    g_ptr_array_add(senders->all, sender);
    g_hash_table_insert(senders->latest, GUINT_TO_POINTER(pid), sender);
    find_user(senders, uid)->rings++;
    senders->ordinary_rings += uid != 0;
    senders->known_ns = known_ns;
    follow_process(senders, sender);
    read_soon(senders);
    return true;
}

static bool is_gone(const struct senders *senders, const struct sender *sender, int64_t known_ns)
{
    return !sender->reader && sender->read_ns + AFTERLIFE_NS < known_ns &&
           (sender->until_ns != INT64_MAX || !senders_process(senders, sender));
}

void senders_sweep(struct senders *senders, int64_t known_ns)
{
    size_t count = 0;
    g_autofree struct sender **before = (void *)g_ptr_array_steal(senders->all, &count);
    g_hash_table_remove_all(senders->latest);
    for (size_t i = 0; i < count; i++) {
        struct sender *sender = before[i];
        if (is_gone(senders, sender, known_ns)) {
            sender_free(sender);
            continue;
        }
        sender->earlier = g_hash_table_lookup(senders->latest, GUINT_TO_POINTER(sender->pid));
        g_hash_table_insert(senders->latest, GUINT_TO_POINTER(sender->pid), sender);
        g_ptr_array_add(senders->all, sender);
    }
}

void senders_note_exec(struct senders *senders, uint32_t pid, int64_t time_ns)
{
    struct sender *sender = g_hash_table_lookup(senders->latest, GUINT_TO_POINTER(pid));
    for (; sender; sender = sender->earlier)
        if (sender->since_ns < time_ns)
            sender->until_ns = MIN(sender->until_ns, time_ns);
}

struct sender *senders_find(const struct senders *senders, uint32_t pid, int64_t start_ns,
                            uint32_t uid, int64_t time_ns)
{
    struct sender *sender = g_hash_table_lookup(senders->latest, GUINT_TO_POINTER(pid));
    for (; sender; sender = sender->earlier)
        if (sender->since_ns <= time_ns && time_ns < sender->until_ns && sender->identity &&
            sender->identity->start_ns == start_ns && may_speak_for(sender, uid))
            return sender;
    return NULL;
}

int64_t senders_next_change_ns(const struct senders *senders, uint32_t pid, int64_t time_ns)
{
    int64_t next_ns = INT64_MAX;
    const struct sender *sender = g_hash_table_lookup(senders->latest, GUINT_TO_POINTER(pid));
    for (; sender; sender = sender->earlier) {
        int64_t edge_ns = sender->since_ns > time_ns ? sender->since_ns : sender->until_ns;
        if (edge_ns > time_ns)
            next_ns = MIN(next_ns, edge_ns);
    }
    return next_ns;
}

const GPtrArray *senders_all(const struct senders *senders)
{
    return senders->all;
}
