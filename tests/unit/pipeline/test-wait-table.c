/* Gives the wait table stacks that are unwound already. */
#include "daemon/pipeline/wait-table.h"

#include "common/clock.h"
#include "daemon/pipeline/segment-policy.h"

#define EXEC_NS (10 * NS_PER_S)

struct fixture {
    struct interner *interner;
    struct wait_table *table;
    struct raw_sample raw;
};

static void set_up(struct fixture *fixture, const void *)
{
    fixture->interner = interner_new();
    fixture->table = wait_table_new(fixture->interner);
    fixture->raw = (struct raw_sample){.time_ns = 2 * EXEC_NS,
                                       .identity = identity_new(2, 1, "program", NULL),
                                       .exec_ns = EXEC_NS,
                                       .tid = 2};
}

static void tear_down(struct fixture *fixture, const void *)
{
    wait_table_free(fixture->table);
    interner_free(fixture->interner);
    identity_unref(fixture->raw.identity);
}

/* Returns the id of a new stack, which shares no frame with another. */
static uint64_t add_stack(struct fixture *fixture, unsigned depth)
{
    struct dictionary *dictionary = interner_dictionary(fixture->interner);
    uint32_t module =
        dictionary_location(dictionary, dictionary_add_pseudo_location(dictionary, MODULE_UNKNOWN))
            ->module;
    uint32_t location = dictionary_add_location(dictionary, module, ++fixture->raw.stack_id);
    uint32_t stack = 0;
    while (depth--)
        stack = dictionary_add_stack(dictionary, stack, location);
    wait_table_expect_stack(fixture->table, &fixture->raw);
    wait_table_set_stack(fixture->table, &fixture->raw, stack, true);
    return fixture->raw.stack_id;
}

static GArray *take_waits(struct fixture *fixture)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct sample));
    wait_table_take(fixture->table, waits);
    return waits;
}

static void test_waiting_before_an_exec_is_cut_off(struct fixture *fixture, const void *)
{
    struct captured_wait before = {EXEC_NS - NS_PER_S, NS_PER_S, .flags = SAMPLE_OFF_CPU};
    struct captured_wait across = {EXEC_NS - 3 * NS_PER_S, 2 * NS_PER_S, 4 * NS_PER_S, 8,
                                   SAMPLE_OFF_CPU | SAMPLE_SUMMED};
    wait_table_add_without_stack(fixture->table, &fixture->raw, &before);
    wait_table_add(fixture->table, add_stack(fixture, 1), &across);

    g_autoptr(GArray) waits = take_waits(fixture);
    g_assert_cmpuint(waits->len, ==, 1);
    const struct sample *wait = (const void *)waits->data;
    g_assert_cmpint(wait->time_ns, ==, EXEC_NS);
    g_assert_cmpint(wait->weight_ns, ==, NS_PER_S / 2);
    g_assert_cmpuint(wait->count, ==, 2);
}

static void test_deep_stacks_do_not_fill_the_next_segment(struct fixture *fixture, const void *)
{
    for (int i = 0; i < 128; i++)
        add_stack(fixture, i < 64 ? 5000 : 16000);
    scoped(dictionary) old = interner_restart(fixture->interner);
    wait_table_move_stacks(fixture->table, old);
    struct segment_policy policy = {0};
    segment_policy_update(&policy, fixture->interner, NS_PER_S);
    g_assert_cmpint(segment_policy_action(&policy, fixture->interner, NS_PER_S), ==,
                    SEGMENT_CONTINUE);

    struct captured_wait wait = {EXEC_NS, NS_PER_S, .flags = SAMPLE_OFF_CPU};
    wait_table_add(fixture->table, 64, &wait);
    wait_table_add(fixture->table, 128, &wait);
    g_autoptr(GArray) waits = take_waits(fixture);
    g_assert_false(g_array_index(waits, struct sample, 0).flags & SAMPLE_INCOMPLETE);
    g_assert_true(g_array_index(waits, struct sample, 1).flags & SAMPLE_INCOMPLETE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/wait-table/exec", struct fixture, NULL, set_up,
               test_waiting_before_an_exec_is_cut_off, tear_down);
    g_test_add("/wait-table/deep", struct fixture, NULL, set_up,
               test_deep_stacks_do_not_fill_the_next_segment, tear_down);
    return g_test_run();
}
