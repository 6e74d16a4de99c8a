#include "worker/names/range-index.h"

#include "common/search.h"

static struct range *range_at(const GArray *index, guint position)
{
    return &g_array_index(index, struct range, position);
}

static uint64_t range_end(const struct range *range)
{
    return range->start + range->size;
}

GArray *range_index_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void range_index_add(GArray *index, uint64_t start, uint64_t end, uint64_t value)
{
    if (end < start || end - start > UINT32_MAX)
        return;
    struct range range = {.start = start, .value = value, .size = end - start};
    g_array_append_val(index, range);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->value < b->value) - (a->value > b->value);
}

void range_index_sort(GArray *index)
{
    g_array_sort(index, compare_ranges);
    for (guint i = 0; i < index->len; i++) {
        guint outer = i;
        while (outer && range_end(range_at(index, outer - 1)) <= range_end(range_at(index, i)))
            outer = range_at(index, outer - 1)->outer;
        range_at(index, i)->outer = outer;
    }
}

guint range_index_count_started(const GArray *index, uint64_t address)
{
    return LOWER_BOUND(i, index->len, range_at(index, i)->start <= address);
}

const struct range *range_index_find(const GArray *index, uint64_t address)
{
    for (guint i = range_index_count_started(index, address); i; i = range_at(index, i - 1)->outer)
        if (address < range_end(range_at(index, i - 1)))
            return range_at(index, i - 1);
    return NULL;
}

const struct range *range_index_starting_at(const GArray *index, uint64_t address)
{
    guint count = range_index_count_started(index, address);
    return count && range_at(index, count - 1)->start == address ? range_at(index, count - 1)
                                                                 : NULL;
}
