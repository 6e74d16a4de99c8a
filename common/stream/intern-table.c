#include "common/stream/intern-table.h"

#define INITIAL_CAPACITY 16

static uint64_t random_word(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

void intern_table_init(struct intern_table *table, size_t entry_bytes)
{
    *table = (struct intern_table){
        .entries = g_malloc0_n(INITIAL_CAPACITY, entry_bytes),
        .slots = g_new0(struct intern_slot, INITIAL_CAPACITY),
        .entry_bytes = entry_bytes,
        .capacity = INITIAL_CAPACITY,
        .slot_mask = INITIAL_CAPACITY - 1,
        .seeds = {random_word(), random_word() | 1},
    };
}

void intern_table_clear(struct intern_table *table)
{
    g_clear_pointer(&table->entries, g_free);
    g_clear_pointer(&table->slots, g_free);
}

size_t intern_table_bytes(const struct intern_table *table)
{
    return table->capacity * table->entry_bytes + (table->slot_mask + 1) * sizeof *table->slots;
}

static void place(struct intern_table *table, struct intern_slot slot)
{
    size_t at = slot.hash & table->slot_mask;
    while (table->slots[at].id)
        at = (at + 1) & table->slot_mask;
    table->slots[at] = slot;
}

static void grow_index(struct intern_table *table)
{
    g_autofree struct intern_slot *old_slots = table->slots;
    size_t old_count = table->slot_mask + 1;
    table->slots = g_new0(struct intern_slot, old_count * 2);
    table->slot_mask = old_count * 2 - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old_slots[i].id)
            place(table, old_slots[i]);
}

uint32_t intern_table_append(struct intern_table *table, const void *entry)
{
    g_assert(table->count < UINT32_MAX);
    uint32_t id = ++table->count;
    if (id == table->capacity) {
        table->capacity *= 2;
        table->entries = g_realloc_n(table->entries, table->capacity, table->entry_bytes);
    }
    memcpy(intern_table_entry(table, id), entry, table->entry_bytes);
    return id;
}

uint32_t intern_table_insert(struct intern_table *table, const void *entry, uint32_t hash)
{
    uint32_t id = intern_table_append(table, entry);
    if (++table->indexed_count > table->slot_mask / 4 * 3)
        grow_index(table);
    place(table, (struct intern_slot){.id = id, .hash = hash});
    return id;
}
