#include "daemon/modules/rule-table.h"

#include <glib.h>
#include <string.h>

#include "common/search.h"
#include "daemon/modules/rule.h"

struct range {
    uint64_t start;
    uint32_t size;
    uint32_t rule; /* its index in `rules` */
};

/* Most functions have the same few prologues, so each distinct rule is kept once. */
struct rule_table {
    GArray *ranges; /* ascending, and none overlaps another */
    GPtrArray *rules;
    GHashTable *indexes; /* of `rules`, by content */
    size_t rule_bytes;
};

/* What the allocator, the array and the hash table spend on a rule. */
#define RULE_OVERHEAD_BYTES 56

static guint hash_rule(const void *key)
{
    const struct unwind_rule *rule = key;
    guint hash = 0;
    for (size_t i = 0; i < rule->size_bytes; i++)
        hash = hash * 33 + ((const uint8_t *)key)[i];
    return hash;
}

static gboolean rules_equal(const void *left, const void *right)
{
    size_t size_bytes = ((const struct unwind_rule *)left)->size_bytes;
    return size_bytes == ((const struct unwind_rule *)right)->size_bytes &&
           memcmp(left, right, size_bytes) == 0;
}

struct rule_table *rule_table_new(void)
{
    struct rule_table *table = g_new0(struct rule_table, 1);
    table->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    table->rules = g_ptr_array_new_with_free_func(g_free);
    table->indexes = g_hash_table_new(hash_rule, rules_equal);
    return table;
}

void rule_table_free(struct rule_table *table)
{
    g_hash_table_unref(table->indexes);
    g_ptr_array_unref(table->rules);
    g_array_unref(table->ranges);
    g_free(table);
}

size_t rule_table_bytes(const struct rule_table *table)
{
    return sizeof *table + table->ranges->len * sizeof(struct range) + table->rule_bytes;
}

static uint64_t range_end(const struct range *range)
{
    return range->start + range->size;
}

/* Searches the first `count` ranges for one that ends after `offset`. Returns its index, or
 * `count`. */
static size_t first_ending_after(const GArray *ranges, size_t count, uint64_t offset)
{
    return LOWER_BOUND(i, count, range_end(&g_array_index(ranges, struct range, i)) <= offset);
}

const struct unwind_rule *rule_table_find(const struct rule_table *table, uint64_t offset)
{
    size_t index = first_ending_after(table->ranges, table->ranges->len, offset);
    if (index == table->ranges->len)
        return NULL;
    const struct range *range = &g_array_index(table->ranges, struct range, index);
    return range->start <= offset ? table->rules->pdata[range->rule] : NULL;
}

static bool has_valid_ranges(const Profd__Rules *rules)
{
    if (rules->n_sizes != rules->n_starts || rules->n_rule_indexes != rules->n_starts)
        return false;
    uint64_t end = 0;
    for (size_t i = 0; i < rules->n_starts; i++)
        if (rules->starts[i] < end || rules->sizes[i] == 0 ||
            rules->rule_indexes[i] >= rules->n_rules ||
            __builtin_add_overflow(rules->starts[i], rules->sizes[i], &end))
            return false;
    return true;
}

/* Takes ownership of `rule`, and returns the index of the table's copy of it. */
static uint32_t intern_rule(struct rule_table *table, struct unwind_rule *rule)
{
    void *index;
    if (g_hash_table_lookup_extended(table->indexes, rule, NULL, &index)) {
        g_free(rule);
        return GPOINTER_TO_UINT(index);
    }
    table->rule_bytes += rule->size_bytes + RULE_OVERHEAD_BYTES;
    g_hash_table_insert(table->indexes, rule, GUINT_TO_POINTER(table->rules->len));
    g_ptr_array_add(table->rules, rule);
    return table->rules->len - 1;
}

const struct unwind_rule *rule_table_intern(struct rule_table *table, const Profd__Rule *message)
{
    struct unwind_rule *rule = rule_from_message(message, NULL);
    if (!rule)
        return NULL;
    uint32_t index = intern_rule(table, rule);
    return table->rules->pdata[index];
}

static bool intern_rules(struct rule_table *table, const Profd__Rules *rules, uint32_t *indexes)
{
    for (size_t i = 0; i < rules->n_rules; i++) {
        uint32_t after_call = rules->rules[i]->after_call;
        if (after_call > i || rule_table_bytes(table) > RULE_TABLE_MAX_BYTES)
            return false;
        struct unwind_rule *rule = rule_from_message(
            rules->rules[i], after_call ? table->rules->pdata[indexes[after_call - 1]] : NULL);
        if (!rule)
            return false;
        indexes[i] = intern_rule(table, rule);
    }
    return true;
}

/* Appends to `fresh` the parts of `range` that `known` does not cover. So an offset that has a rule
 * keeps it. */
static void append_uncovered(GArray *fresh, const GArray *known, struct range range)
{
    uint64_t end = range_end(&range);
    for (size_t i = first_ending_after(known, known->len, range.start); range.start < end; i++) {
        const struct range *next = i < known->len ? &g_array_index(known, struct range, i) : NULL;
        uint64_t gap_end = next ? MIN(next->start, end) : end;
        if (range.start < gap_end) {
            range.size = gap_end - range.start;
            g_array_append_val(fresh, range);
        }
        range.start = next ? range_end(next) : end;
    }
}

/* Inserts the `fresh` ranges, highest first, so that each old range moves only once. */
static void merge_ranges(GArray *ranges, const GArray *fresh)
{
    size_t unmoved = ranges->len;
    g_array_set_size(ranges, ranges->len + fresh->len);
    struct range *all = (struct range *)ranges->data;
    for (size_t left = fresh->len; left > 0; left--) {
        struct range range = g_array_index(fresh, struct range, left - 1);
        size_t place = first_ending_after(ranges, unmoved, range.start);
        memmove(all + place + left, all + place, (unmoved - place) * sizeof *all);
        all[place + left - 1] = range;
        unmoved = place;
    }
}

bool rule_table_add(struct rule_table *table, const Profd__Rules *rules)
{
    g_autofree uint32_t *indexes = g_new0(uint32_t, rules->n_rules + 1);
    if (!has_valid_ranges(rules) || !intern_rules(table, rules, indexes))
        return false;

    g_autoptr(GArray) fresh = g_array_new(FALSE, FALSE, sizeof(struct range));
    for (size_t i = 0; i < rules->n_starts; i++)
        append_uncovered(fresh, table->ranges,
                         (struct range){.start = rules->starts[i],
                                        .size = rules->sizes[i],
                                        .rule = indexes[rules->rule_indexes[i]]});
    if (rule_table_bytes(table) + fresh->len * sizeof(struct range) > RULE_TABLE_MAX_BYTES)
        return false;
    merge_ranges(table->ranges, fresh);
    return true;
}
