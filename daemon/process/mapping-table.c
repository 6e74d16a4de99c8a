#include "daemon/process/mapping-table.h"

#include <glib.h>

#include "common/search.h"
#include "daemon/process/moved-code.h"

struct mapping_table {
    /* The mappings are disjoint and sorted highest first. The kernel places new mappings at ever
     * lower addresses, so most are appended. */
    GArray *mappings;
    struct mapping_table *base; /* or NULL */
    bool is_pending;
    grefcount references;
};

static struct mapping *at(const struct mapping_table *table, size_t index)
{
    return &g_array_index(table->mappings, struct mapping, index);
}

static void mapping_clear(void *pointer)
{
    struct mapping *mapping = pointer;
    module_unref(mapping->module);
    g_clear_pointer(&mapping->moved, moved_code_unref);
}

static void add_references(const struct mapping *mapping)
{
    module_ref(mapping->module);
    if (mapping->moved)
        moved_code_ref(mapping->moved);
}

struct mapping_table *mapping_table_new(void)
{
    struct mapping_table *table = g_new0(struct mapping_table, 1);
    table->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    g_array_set_clear_func(table->mappings, mapping_clear);
    g_ref_count_init(&table->references);
    return table;
}

struct mapping_table *mapping_table_ref(struct mapping_table *table)
{
    g_ref_count_inc(&table->references);
    return table;
}

void mapping_table_unref(struct mapping_table *table)
{
    if (g_ref_count_dec(&table->references)) {
        g_array_unref(table->mappings);
        g_clear_pointer(&table->base, mapping_table_unref);
        g_free(table);
    }
}

static void unshare_table(struct mapping_table **table)
{
    struct mapping_table *shared = *table;
    if (g_ref_count_compare(&shared->references, 1))
        return;
    *table = mapping_table_new();
    g_array_append_vals((*table)->mappings, shared->mappings->data, shared->mappings->len);
    for (size_t i = 0; i < shared->mappings->len; i++)
        add_references(at(shared, i));
    if (shared->base)
        (*table)->base = mapping_table_ref(shared->base);
    mapping_table_unref(shared);
}

/* Returns the index of the highest mapping that starts at or below `address`, or the length. */
static size_t index_at_or_below(const struct mapping_table *table, uint64_t address)
{
    return LOWER_BOUND(i, table->mappings->len, at(table, i)->start > address);
}

/* Makes `address` a boundary between mappings. */
static void split_at(struct mapping_table *table, uint64_t address)
{
    size_t index = index_at_or_below(table, address);
    if (index == table->mappings->len)
        return;
    struct mapping *lower = at(table, index);
    if (lower->start == address || lower->end <= address)
        return;
    struct mapping upper = *lower;
    upper.start = lower->end = address;
    upper.offset += address - lower->start;
    add_references(&upper);
    g_array_insert_val(table->mappings, index, upper);
}

void mapping_table_add(struct mapping_table **table, struct mapping mapping)
{
    unshare_table(table);
    split_at(*table, mapping.start);
    split_at(*table, mapping.end);

    GArray *mappings = (*table)->mappings;
    size_t first = index_at_or_below(*table, mapping.end - 1);
    size_t covered = 0;
    while (first + covered < mappings->len && at(*table, first + covered)->start >= mapping.start)
        covered++;
    if (covered)
        g_array_remove_range(mappings, first, covered);
    g_array_insert_val(mappings, first, mapping);
}

struct mapping_table *mapping_table_add_base(struct mapping_table **table)
{
    unshare_table(table);
    struct mapping_table *pending = (*table)->base = mapping_table_new();
    pending->is_pending = true;
    return mapping_table_ref(pending);
}

struct mapping_table *mapping_table_base(const struct mapping_table *table)
{
    return table->base;
}

static void take_mappings(struct mapping_table *table, struct mapping_table *from)
{
    g_array_unref(table->mappings);
    table->mappings = g_array_ref(from->mappings);
    mapping_table_unref(from);
}

void mapping_table_fill_base(struct mapping_table *pending, struct mapping_table *content)
{
    take_mappings(pending, content);
    pending->is_pending = false;
}

/* Appends the parts of `from`'s mappings that lie between the two addresses. */
static void append_range(struct mapping_table *table, const struct mapping_table *from,
                         uint64_t start, uint64_t end)
{
    for (size_t i = index_at_or_below(from, end - 1);
         start < end && i < from->mappings->len && at(from, i)->end > start; i++) {
        struct mapping piece = *at(from, i);
        piece.start = MAX(piece.start, start);
        piece.end = MIN(piece.end, end);
        piece.offset += piece.start - at(from, i)->start;
        add_references(&piece);
        g_array_append_val(table->mappings, piece);
    }
}

bool mapping_table_is_ready(const struct mapping_table *table)
{
    return !table->base || !table->base->is_pending;
}

bool mapping_table_merge_base(struct mapping_table **shared)
{
    if (!(*shared)->base || (*shared)->base->is_pending)
        return !(*shared)->base;
    unshare_table(shared);
    struct mapping_table *table = *shared;
    struct mapping_table *merged = mapping_table_new();
    uint64_t gap_end = UINT64_MAX;
    for (size_t i = 0; i < table->mappings->len; i++) {
        const struct mapping *own = at(table, i);
        append_range(merged, table->base, own->end, gap_end);
        add_references(own);
        g_array_append_vals(merged->mappings, own, 1);
        gap_end = own->start;
    }
    append_range(merged, table->base, 0, gap_end);
    take_mappings(table, merged);
    g_clear_pointer(&table->base, mapping_table_unref);
    return true;
}

void mapping_replace_placeholder(const struct mapping *mapping, struct module *module)
{
    struct module *placeholder = mapping->module;
    ((struct mapping *)mapping)->module = module_ref(module);
    module_unref(placeholder);
}

const struct mapping *mapping_table_find(const struct mapping_table *table, uint64_t address)
{
    size_t index = index_at_or_below(table, address);
    if (index < table->mappings->len && address < at(table, index)->end)
        return at(table, index);
    return table->base ? mapping_table_find(table->base, address) : NULL;
}

bool mapping_table_overlaps_older(const struct mapping_table *table, const struct mapping *mapping,
                                  int64_t time_ns)
{
    for (size_t i = index_at_or_below(table, mapping->end - 1);
         i < table->mappings->len && at(table, i)->end > mapping->start; i++)
        if (at(table, i)->mapped_ns < time_ns)
            return true;
    return table->base != NULL;
}

const struct mapping *mapping_table_overlapped(const struct mapping_table *table,
                                               const struct mapping *mapping, size_t *count)
{
    size_t first = index_at_or_below(table, mapping->end - 1);
    *count = 0;
    while (first + *count < table->mappings->len && at(table, first + *count)->end > mapping->start)
        ++*count;
    return *count ? at(table, first) : NULL;
}

const struct mapping *mapping_table_all(const struct mapping_table *table, size_t *count)
{
    *count = table->mappings->len;
    return (const void *)table->mappings->data;
}
