#include "daemon/pipeline/wait-table.h"

#define OPEN_MAX_BYTES (128u << 20)

struct open_wait {
    uint32_t tid;
    int64_t since_ns;
    struct raw_sample *rest; /* the part that is not reported yet */
};

struct wait_table {
    GHashTable *open; /* struct open_wait, as key and value */
    struct sample_charge charge;
    wait_piece_handler *handler;
    void *context;
};

static guint hash_wait(const void *pointer)
{
    const struct open_wait *wait = pointer;
    return wait->tid ^ g_int64_hash(&wait->since_ns);
}

/* The key includes `since_ns` because a thread can briefly have two open waits: its real one, and
 * one that BPF is about to cancel because its stack was read too late. */
static gboolean is_same_wait(const void *left, const void *right)
{
    const struct open_wait *a = left;
    const struct open_wait *b = right;
    return a->tid == b->tid && a->since_ns == b->since_ns;
}

static void open_wait_free(void *pointer)
{
    struct open_wait *wait = pointer;
    raw_sample_free(wait->rest);
    g_free(wait);
}

struct wait_table *wait_table_new(wait_piece_handler *handler, void *context)
{
    struct wait_table *table = g_new(struct wait_table, 1);
    *table =
        (struct wait_table){g_hash_table_new_full(hash_wait, is_same_wait, open_wait_free, NULL),
                            {0},
                            handler,
                            context};
    return table;
}

void wait_table_free(struct wait_table *table)
{
    g_hash_table_unref(table->open);
    g_free(table);
}

bool wait_table_open(struct wait_table *table, const struct raw_sample *wait)
{
    if (table->charge.bytes >= OPEN_MAX_BYTES)
        return false;
    struct open_wait *open = g_new(struct open_wait, 1);
    *open = (struct open_wait){wait->tid, wait->time_ns, raw_sample_copy(wait, &table->charge)};
    const struct open_wait *earlier = g_hash_table_lookup(table->open, open);
    if (earlier)
        open->rest->time_ns = earlier->rest->time_ns;
    g_hash_table_add(table->open, open);
    return true;
}

static void report(struct wait_table *table, struct raw_sample *rest, int64_t until_ns)
{
    if (until_ns <= rest->time_ns)
        return;
    raw_sample_update_charge(rest);
    rest->captured.weight_ns = until_ns - rest->time_ns;
    table->handler(table->context, rest);
    rest->time_ns = until_ns;
}

void wait_table_end(struct wait_table *table, const struct kernel_event *end)
{
    struct open_wait key = {.tid = end->tid, .since_ns = end->wait_end.since_ns};
    struct open_wait *wait = g_hash_table_lookup(table->open, &key);
    if (!wait)
        return;
    wait->rest->time_ns -= end->wait_end.carried_ns;
    report(table, wait->rest, end->time_ns);
    g_hash_table_remove(table->open, wait);
}

void wait_table_cut(struct wait_table *table, int64_t until_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->open);
    for (struct open_wait *wait; g_hash_table_iter_next(&each, (void **)&wait, NULL);)
        report(table, wait->rest, until_ns);
}

void wait_table_clear(struct wait_table *table)
{
    g_hash_table_remove_all(table->open);
}
