#include "daemon/symbolize/site-table.h"

#define FIRST_SLOTS 16
#define BLOCK_MAX_SITES 1024

static void grow(struct site_table *table)
{
    g_autofree struct site_slot *old = table->slots;
    size_t old_count = old ? table->mask + 1 : 0;
    size_t count = MAX(2 * old_count, FIRST_SLOTS);
    table->slots = g_new0(struct site_slot, count);
    table->mask = count - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].site)
            *site_table_probe(table, old[i].offset) = old[i];
}

struct site *site_table_add(struct site_table *table, uint64_t offset)
{
    if (3 * table->count >= 2 * table->mask)
        grow(table);
    if (table->unused_count == 0) {
        table->unused_count = CLAMP(table->count, 4, BLOCK_MAX_SITES);
        table->unused = g_new0(struct site, table->unused_count);
        table->blocks = g_slist_prepend(table->blocks, table->unused);
    }

    struct site *site = table->unused++;
    table->unused_count--;
    site->offset = offset;
    *site_table_probe(table, offset) = (struct site_slot){offset, site};
    table->count++;
    return site;
}

void site_table_clear(struct site_table *table)
{
    g_free(table->slots);
    g_slist_free_full(table->blocks, g_free);
    *table = (struct site_table){0};
}
