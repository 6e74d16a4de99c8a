/* Compares the range index with a linear search of all ranges. */
#include "worker/names/range-index.h"

static void test_overlapping_ranges(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) index = range_index_new();
    for (int i = 0; i < 300; i++) {
        uint64_t start = g_rand_int_range(random, 10, 4000);
        range_index_add(index, start, start + g_rand_int_range(random, 0, i % 20 ? 12 : 300), i);
    }
    range_index_sort(index);

    for (uint64_t address = 0; address < 4400; address++) {
        const struct range *innermost = NULL;
        for (guint i = 0; i < index->len; i++) {
            const struct range *range = &g_array_index(index, struct range, i);
            if (address >= range->start && address < range->start + range->size)
                innermost = range;
        }
        g_assert_true(range_index_find(index, address) == innermost);
    }
}

static void test_empty_and_backward_ranges(void)
{
    g_autoptr(GArray) index = range_index_new();
    range_index_add(index, 16, 16, 7);
    range_index_add(index, UINT64_MAX - 1, 30, 8);
    range_index_sort(index);

    g_assert_null(range_index_find(index, 16));
    g_assert_null(range_index_find(index, UINT64_MAX));
    g_assert_cmpuint(range_index_starting_at(index, 16)->value, ==, 7);
    g_assert_null(range_index_starting_at(index, 17));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/range-index/overlapping", test_overlapping_ranges);
    g_test_add_func("/range-index/empty-and-backward", test_empty_and_backward_ranges);
    return g_test_run();
}
