#include "daemon/modules/location-table.h"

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

static struct site *take_site(struct site_table *table)
{
    if (table->removed) {
        struct site *site = table->removed->data;
        table->removed = g_slist_delete_link(table->removed, table->removed);
        return site;
    }
    if (table->unused_count == 0) {
        table->unused_count = CLAMP(table->count, 4, BLOCK_MAX_SITES);
        table->unused = g_new(struct site, table->unused_count);
        table->blocks = g_slist_prepend(table->blocks, table->unused);
    }
    table->unused_count--;
    return table->unused++;
}

struct site *site_table_add(struct site_table *table, uint64_t offset)
{
    if (3 * table->count >= 2 * table->mask)
        grow(table);
    struct site *site = take_site(table);
    *site = (struct site){.offset = offset};
    *site_table_probe(table, offset) = (struct site_slot){offset, site};
    table->count++;
    return site;
}

void site_table_remove(struct site_table *table, struct site *site)
{
    struct site_slot *slot = site_table_probe(table, site->offset);
    slot->site = NULL;
    table->count--;
    table->removed = g_slist_prepend(table->removed, site);

    /* A probe would stop at the gap, so those behind it are placed anew. */
    for (size_t i = slot - table->slots + 1; table->slots[i & table->mask].site; i++) {
        struct site_slot moved = table->slots[i & table->mask];
        table->slots[i & table->mask].site = NULL;
        *site_table_probe(table, moved.offset) = moved;
    }
}

GPtrArray *site_table_list(const struct site_table *table)
{
    GPtrArray *sites = g_ptr_array_sized_new(table->count);
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        if (table->slots[i].site)
            g_ptr_array_add(sites, table->slots[i].site);
    return sites;
}

void site_table_clear(struct site_table *table)
{
    g_slist_free(table->removed);
    g_free(table->slots);
    g_slist_free_full(table->blocks, g_free);
    *table = (struct site_table){0};
}
