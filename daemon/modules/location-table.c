#include "daemon/modules/location-table.h"

#define FIRST_SLOTS 16
#define BLOCK_MAX_LOCATIONS 1024

static void grow(struct location_table *table)
{
    g_autofree struct location_slot *old = table->slots;
    size_t old_count = old ? table->mask + 1 : 0;
    size_t count = MAX(2 * old_count, FIRST_SLOTS);
    table->slots = g_new0(struct location_slot, count);
    table->mask = count - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].location)
            *location_table_probe(table, old[i].offset) = old[i];
}

static struct location *take_location(struct location_table *table)
{
    if (table->removed) {
        struct location *location = table->removed->data;
        table->removed = g_slist_delete_link(table->removed, table->removed);
        return location;
    }
    if (table->unused_count == 0) {
        table->unused_count = CLAMP(table->count, 4, BLOCK_MAX_LOCATIONS);
        table->unused = g_new(struct location, table->unused_count);
        table->blocks = g_slist_prepend(table->blocks, table->unused);
    }
    table->unused_count--;
    return table->unused++;
}

struct location *location_table_add(struct location_table *table, uint64_t offset)
{
    if (3 * table->count >= 2 * table->mask)
        grow(table);
    struct location *location = take_location(table);
    *location = (struct location){.offset = offset};
    *location_table_probe(table, offset) = (struct location_slot){offset, location};
    table->count++;
    return location;
}

void location_table_remove(struct location_table *table, struct location *location)
{
    struct location_slot *slot = location_table_probe(table, location->offset);
    slot->location = NULL;
    table->count--;
    table->removed = g_slist_prepend(table->removed, location);

    /* A probe would stop at the empty slot, so the entries after it are inserted again. */
    for (size_t i = slot - table->slots + 1; table->slots[i & table->mask].location; i++) {
        struct location_slot moved = table->slots[i & table->mask];
        table->slots[i & table->mask].location = NULL;
        *location_table_probe(table, moved.offset) = moved;
    }
}

GPtrArray *location_table_list(const struct location_table *table)
{
    GPtrArray *locations = g_ptr_array_sized_new(table->count);
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        if (table->slots[i].location)
            g_ptr_array_add(locations, table->slots[i].location);
    return locations;
}

void location_table_clear(struct location_table *table)
{
    g_slist_free(table->removed);
    g_free(table->slots);
    g_slist_free_full(table->blocks, g_free);
    *table = (struct location_table){0};
}
