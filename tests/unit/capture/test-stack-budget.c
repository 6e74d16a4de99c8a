#include "daemon/capture/waits/stack-budget.h"

#define STACK_BYTES 4096
#define CROWD 10000

static void add_candidates(GArray *candidates, uint32_t uid, enum stack_need need, double urgency,
                           int count)
{
    for (int i = 0; i < count; i++)
        g_array_append_vals(candidates,
                            &(struct stack_candidate){candidates->len, uid, need, urgency, 0}, 1);
}

/* Reads what the budget allows, and returns how many stacks of `uid` with that need were among
 * them. */
static int read_stacks(struct stack_budget *budget, GArray *candidates, int second, size_t bytes,
                       uint32_t uid, enum stack_need need)
{
    stack_budget_choose(budget, candidates, second * NS_PER_S);
    int count = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const struct stack_candidate *each = &g_array_index(candidates, struct stack_candidate, i);
        stack_budget_charge(budget, each->uid, each->need, each->uid == 1 ? bytes : STACK_BYTES);
        count += each->uid == uid && each->need == need;
    }
    g_array_set_size(candidates, 0);
    return count;
}

static void test_a_crowd_is_read_at_a_steady_rate(void)
{
    for (enum stack_need need = NEEDS_STACK_IN_TURN; need <= NEEDS_STACK_NOW; need++) {
        struct stack_budget *budget = stack_budget_new(0);
        g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct stack_candidate));
        for (int second = 1; second <= 10; second++) {
            add_candidates(candidates, 1, need, 1, CROWD);
            int count = read_stacks(budget, candidates, second, STACK_BYTES, 1, need);
            g_assert_cmpint(count, >=, 16);
            g_assert_cmpint(count, <=, second > 4 ? 41 : 2048);
        }
        stack_budget_free(budget);
    }
}

static void test_new_threads_leave_room_for_stalls(void)
{
    struct stack_budget *budget = stack_budget_new(0);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct stack_candidate));
    for (int second = 1; second <= 10; second++) {
        add_candidates(candidates, 1, NEEDS_FIRST_STACK, 100, CROWD);
        add_candidates(candidates, 1, NEEDS_STACK_NOW, 1, second == 10 ? 1000 : 0);
        g_assert_cmpint(read_stacks(budget, candidates, second, STACK_BYTES, 1, NEEDS_STACK_NOW),
                        ==, second == 10 ? 1000 : 0);
    }
    stack_budget_free(budget);
}

static void test_one_user_cannot_crowd_out_another(void)
{
    struct stack_budget *budget = stack_budget_new(0);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct stack_candidate));
    for (int second = 1; second <= 10; second++) {
        add_candidates(candidates, 1, NEEDS_STACK_NOW, 100, CROWD);
        add_candidates(candidates, 2, NEEDS_STACK_NOW, 1, 5);
        g_assert_cmpint(read_stacks(budget, candidates, second, STACK_BYTES, 2, NEEDS_STACK_NOW),
                        ==, 5);
    }
    stack_budget_free(budget);
}

static void test_deep_stacks_are_paid_for(void)
{
    struct stack_budget *budget = stack_budget_new(0);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct stack_candidate));
    int megabytes = 0;
    for (int second = 1; second <= 200; second++) {
        add_candidates(candidates, 1, NEEDS_STACK_NOW, 1, 8);
        megabytes += read_stacks(budget, candidates, second, 1 << 20, 1, NEEDS_STACK_NOW);
    }
    g_assert_cmpint(megabytes, >=, 160);
    g_assert_cmpint(megabytes, <=, 64 + 100 + 8);
    stack_budget_free(budget);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stack-budget/crowd", test_a_crowd_is_read_at_a_steady_rate);
    g_test_add_func("/stack-budget/reserve", test_new_threads_leave_room_for_stalls);
    g_test_add_func("/stack-budget/users", test_one_user_cannot_crowd_out_another);
    g_test_add_func("/stack-budget/bytes", test_deep_stacks_are_paid_for);
    return g_test_run();
}
