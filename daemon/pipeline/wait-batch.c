#include "daemon/pipeline/wait-batch.h"

#include "daemon/pipeline/open-batch.h"

/* These bound the work for a thread that waits while its process is suspended again and again. */
#define WAIT_EXACT_PIECES 64
#define WAIT_SLICES 64

struct wait_batch {
    struct open_batch open; /* its samples are yet to be split */
    GArray *split;          /* struct sample */
    GHashTable *early;      /* by key: an array of struct sample, which have no stack yet */
};

struct wait_batch *wait_batch_new(void)
{
    struct wait_batch *waits = g_new(struct wait_batch, 1);
    open_batch_init(&waits->open);
    waits->split = g_array_new(FALSE, FALSE, sizeof(struct sample));
    waits->early = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return waits;
}

void wait_batch_free(struct wait_batch *waits)
{
    open_batch_clear(&waits->open);
    g_array_unref(waits->split);
    g_hash_table_unref(waits->early);
    g_free(waits);
}

void wait_batch_add(struct wait_batch *waits, const void *key, struct sample wait)
{
    const GArray *pieces = g_hash_table_lookup(waits->early, key);
    if (!pieces && wait.weight_ns)
        g_array_append_val(waits->open.batch->samples, wait);
    for (size_t i = 0; pieces && i < pieces->len; i++) {
        struct sample piece = g_array_index(pieces, struct sample, i);
        piece.thread = wait.thread;
        piece.stack = wait.stack;
        piece.flags |= wait.flags;
        g_array_append_val(waits->split, piece);
    }
}

void wait_batch_count_loss(struct wait_batch *waits, uint32_t cause, uint64_t count)
{
    waits->open.losses[cause] += count;
}

/* The first WAIT_EXACT_PIECES pieces end exactly at a suspend or resume. The rest of the wait is
 * cut into WAIT_SLICES equal slices. Each slice takes the state at a random instant in it, so that
 * a periodic program cannot bias the result. */
static void split_wait(struct sample wait, GArray *pieces, suspension_test *test, void *context)
{
    size_t first = pieces->len;
    int64_t end_ns = wait.time_ns + (int64_t)wait.weight_ns;
    int64_t at_ns = wait.time_ns;
    for (int left = WAIT_EXACT_PIECES + WAIT_SLICES; left > 0 && at_ns < end_ns; left--) {
        int64_t slice_ns = (end_ns - at_ns) / left;
        int64_t until_ns = at_ns + slice_ns;
        bool is_suspended =
            left > WAIT_SLICES
                ? test(context, wait.thread, at_ns, &until_ns)
                : test(context, wait.thread,
                       at_ns + (int64_t)(g_random_double() * (double)slice_ns), NULL);
        until_ns = MIN(until_ns, end_ns);

        struct sample piece = wait;
        piece.time_ns += round_to_us(at_ns - wait.time_ns);
        piece.weight_ns = wait.time_ns + round_to_us(until_ns - wait.time_ns) - piece.time_ns;
        piece.flags |= is_suspended ? SAMPLE_SUSPENDED : 0;
        struct sample *last =
            pieces->len > first ? &g_array_index(pieces, struct sample, pieces->len - 1) : NULL;
        if (last && last->flags == piece.flags)
            last->weight_ns += piece.weight_ns;
        else if (piece.weight_ns)
            g_array_append_val(pieces, piece);
        at_ns = until_ns;
    }
}

void wait_batch_split(struct wait_batch *waits, suspension_test *test, void *context)
{
    GArray *whole = waits->open.batch->samples;
    for (size_t i = 0; i < whole->len; i++)
        split_wait(g_array_index(whole, struct sample, i), waits->split, test, context);
    g_array_set_size(whole, 0);
}

void wait_batch_split_early(struct wait_batch *waits, const void *key, struct sample wait,
                            suspension_test *test, void *context)
{
    if (g_hash_table_contains(waits->early, key))
        return;
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof wait);
    split_wait(wait, pieces, test, context);
    g_hash_table_insert(waits->early, (void *)key, pieces);
}

void wait_batch_forget(struct wait_batch *waits, const void *key)
{
    g_hash_table_remove(waits->early, key);
}

const struct batch *wait_batch_take(struct wait_batch *waits, int64_t until_ns)
{
    g_array_append_vals(waits->open.batch->samples, waits->split->data, waits->split->len);
    g_array_set_size(waits->split, 0);
    return open_batch_close(&waits->open, until_ns);
}
