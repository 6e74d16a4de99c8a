#include "daemon/os/user-totals.h"

void user_totals_init(struct user_totals *totals)
{
    *totals = (struct user_totals){.by_uid = g_hash_table_new(NULL, NULL)};
}

void user_totals_clear(struct user_totals *totals)
{
    g_clear_pointer(&totals->by_uid, g_hash_table_unref);
}

void user_totals_update(struct user_totals *totals, uint32_t uid, size_t old_bytes,
                        size_t new_bytes)
{
    size_t bytes = user_totals_get(totals, uid) - old_bytes + new_bytes;
    totals->bytes = totals->bytes - old_bytes + new_bytes;
    if (bytes)
        g_hash_table_insert(totals->by_uid, GUINT_TO_POINTER(uid), GSIZE_TO_POINTER(bytes));
    else
        g_hash_table_remove(totals->by_uid, GUINT_TO_POINTER(uid));
}

size_t user_totals_get(const struct user_totals *totals, uint32_t uid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(totals->by_uid, GUINT_TO_POINTER(uid)));
}

bool user_totals_has_room(const struct user_totals *totals, uint32_t uid, size_t max_bytes)
{
    return totals->bytes < max_bytes &&
           user_totals_get(totals, uid) < 3 * (max_bytes - totals->bytes);
}
