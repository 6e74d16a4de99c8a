#include "daemon/server/quota.h"

#include "common/clock.h"
#include "common/error.h"

#define BUFFERED_MAX_BYTES (32 << 20)
/* While all users together have this much unsent, each ordinary user's limit drops to
 * BUFFERED_SHARE_BYTES. */
#define ALL_BUFFERED_MAX_BYTES (40 << 20)
#define BUFFERED_SHARE_BYTES (64 << 10)
/* Rate limit on CPU time: an ordinary user gets a quarter of one CPU, with bursts of up to 2 s.
 * Each nanosecond of work moves `paid_until_ns` forward by WORK_PRICE nanoseconds, and the user's
 * next work waits until `paid_until_ns`. */
#define WORK_PRICE 4
#define WORK_BURST_NS (2 * NS_PER_S * WORK_PRICE)
#define DELAY_MAX_NS NS_PER_S
/* Rate limit on marks: an ordinary user gets one a second, with bursts of this many. */
#define MARKS_BURST 1000

/* Ordinary users also have a joint limit, so that they cannot crowd out privileged users. */
static const struct {
    const char *name;
    uint32_t each_user;
    uint32_t all_users;
    uint32_t each_privileged;
} limits[RESOURCE_COUNT] = {
    [RESOURCE_CONNECTIONS] = {"connections", 64, 512, 256},
    [RESOURCE_QUERIES] = {"queries", 4, 16, 16},
};

struct account {
    struct quotas *quotas;
    bool privileged;
    uint32_t used[RESOURCE_COUNT];
    int64_t buffered_bytes;
    int64_t paid_until_ns;
    int64_t marks_paid_until_ns;
};

struct quotas {
    GHashTable *accounts;
    int64_t buffered_bytes;
    uint32_t used[2][RESOURCE_COUNT]; /* by ordinary and by privileged users */
};

struct quotas *quotas_new(void)
{
    struct quotas *quotas = g_new0(struct quotas, 1);
    quotas->accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return quotas;
}

void quotas_free(struct quotas *quotas)
{
    g_hash_table_unref(quotas->accounts);
    g_free(quotas);
}

/* An account is kept until its rate limits have recovered. Otherwise reconnecting would reset
 * them. */
static gboolean is_unused(void *, void *value, void *now_ns)
{
    const struct account *account = value;
    return !account->used[RESOURCE_CONNECTIONS] && !account->used[RESOURCE_QUERIES] &&
           account->marks_paid_until_ns < *(int64_t *)now_ns &&
           account->paid_until_ns < *(int64_t *)now_ns - WORK_BURST_NS;
}

struct account *quotas_account(struct quotas *quotas, const struct peer *peer)
{
    int64_t now_ns = clock_boot_ns();
    g_hash_table_foreach_remove(quotas->accounts, is_unused, &now_ns);
    void *key = GSIZE_TO_POINTER((size_t)peer->uid << 1 | peer->privileged);
    struct account *account = g_hash_table_lookup(quotas->accounts, key);
    if (!account) {
        account = g_new0(struct account, 1);
        account->quotas = quotas;
        account->privileged = peer->privileged;
        g_hash_table_insert(quotas->accounts, key, account);
    }
    return account;
}

uint32_t quotas_used(const struct quotas *quotas, enum resource resource)
{
    return quotas->used[false][resource] + quotas->used[true][resource];
}

bool account_charge(struct account *account, enum resource resource, GError **error)
{
    uint32_t limit =
        account->privileged ? limits[resource].each_privileged : limits[resource].each_user;
    if (account->used[resource] >= limit)
        return error_set(error, ERROR_FAILED,
                         "you have %u %s open at profd, which is the limit: let some end first",
                         limit, limits[resource].name);
    uint32_t *together = &account->quotas->used[account->privileged][resource];
    if (!account->privileged && *together >= limits[resource].all_users)
        return error_set(error, ERROR_FAILED,
                         "users have %u %s open at profd, which is the limit: try again later",
                         *together, limits[resource].name);
    account->used[resource]++;
    ++*together;
    return true;
}

void account_refund(struct account *account, enum resource resource)
{
    account->used[resource]--;
    account->quotas->used[account->privileged][resource]--;
}

bool account_charge_mark(struct account *account, GError **error)
{
    if (account->privileged)
        return true;
    int64_t now_ns = clock_boot_ns();
    int64_t paid_until_ns = MAX(account->marks_paid_until_ns, now_ns) + NS_PER_S;
    if (paid_until_ns - now_ns > MARKS_BURST * NS_PER_S)
        return error_set(error, ERROR_FAILED,
                         "after %d marks in a row, the limit is one a second: wait, or call "
                         "profd_mark() from the program",
                         MARKS_BURST);
    account->marks_paid_until_ns = paid_until_ns;
    return true;
}

void account_buffer(struct account *account, int64_t change_bytes)
{
    account->buffered_bytes += change_bytes;
    account->quotas->buffered_bytes += change_bytes;
}

bool account_is_buffer_full(const struct account *account)
{
    bool is_crowded =
        !account->privileged && account->quotas->buffered_bytes >= ALL_BUFFERED_MAX_BYTES;
    return account->buffered_bytes >= (is_crowded ? BUFFERED_SHARE_BYTES : BUFFERED_MAX_BYTES);
}

void account_charge_time(struct account *account, int64_t duration_ns)
{
    int64_t now_ns = clock_boot_ns();
    if (!account->privileged)
        account->paid_until_ns =
            MAX(account->paid_until_ns, now_ns - WORK_BURST_NS) + WORK_PRICE * duration_ns;
}

int64_t account_delay_ns(const struct account *account)
{
    int64_t delay_ns = account->paid_until_ns - clock_boot_ns();
    return MAX(delay_ns, 0);
}

bool account_is_overdrawn(const struct account *account)
{
    return account_delay_ns(account) > DELAY_MAX_NS;
}
