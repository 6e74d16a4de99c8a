/* Tests which of history's waits a diff compares, and which of their changes count as noise. */
#include "client/analysis/diff-waits.h"
#include "client/present/diff-description.h"
#include "tests/unit/client/profile-fixture.h"

#define NO_CPU_CHANGE "No process or call path changed in CPU time beyond sampling noise."

static struct fixture *history_new(void)
{
    struct fixture *fixture = fixture_new();
    fixture->profile->wall = fixture->profile->stalls = true;
    fixture->profile->extent = EXTENT_STRETCH;
    fixture_add(fixture, "app;main;work", 10);
    return fixture;
}

static void add_waits(struct fixture *fixture, const char *stack, uint32_t flags, int count,
                      int64_t length_ms)
{
    for (int i = 0; i < count; i++)
        fixture_add(fixture, stack, length_ms)->flags = flags;
}

static struct diff *compare(struct fixture *old, struct fixture *new)
{
    return diff_new(fixture_view(old), fixture_view(new), PER_UNSTATED);
}

static const struct diff_wait *wait_at(const struct diff *diff, guint index)
{
    g_assert_cmpuint(index, <, diff->waits->len);
    return &g_array_index(diff->waits, struct diff_wait, index);
}

static void assert_first_lines(const struct diff *diff, const char *expected)
{
    scoped(view_labels) old = view_labels_new(diff->views[SIDE_OLD], LABELS_WITH_STACKS);
    scoped(view_labels) new = view_labels_new(diff->views[SIDE_NEW], LABELS_WITH_STACKS);
    struct diff_causes causes = diff_causes_find(diff, (struct view_labels *const[]){old, new});
    g_autoptr(GArray) lines = diff_description_causes(diff, &causes);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line =
            diff_description_whole_line(diff, &g_array_index(lines, struct diff_line, i));
        g_string_append_printf(text, "%s%s", i ? "\n" : "", line);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_idle_waits_do_not_hide_a_stall(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    add_waits(old, "app;pool;accept@libc.so.6", wait_flags(WAIT_NETWORK), 100, 10000);
    add_waits(new, "app;pool;accept@libc.so.6", wait_flags(WAIT_NETWORK), 300, 10000);
    add_waits(new, "app;main;save;fsync@libc.so.6", wait_flags(WAIT_DISK), 1, 1500);
    scoped(diff) diff = compare(old, new);
    assert_first_lines(diff,
                       "app waits more in save (disk): +150.0 ms/s, from 0 ms to 1.50 s in all\n"
                       "+150.0 ms/s in app;main;save\n" NO_CPU_CHANGE);
    g_assert_cmpuint(diff->waits->len, ==, 1);
    g_assert_cmpint(change_ns(&diff->idle), ==, 200 * NS_PER_S);
    for (uint32_t id = 1; id <= diff_function_count(diff); id++)
        g_assert_cmpstr(diff_function(diff, id)->function.name, !=, "pool");

    scoped(diff) all = diff_new_with_idle(old->view, new->view, PER_UNSTATED);
    g_assert_cmpint(wait_at(all, 0)->reason, ==, WAIT_NETWORK);
    g_assert_cmpint(change_longer_ns(&all->idle), ==, 0);
}

static void test_waits_do_not_hide_a_change_of_cpu_time(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    add_waits(old, "app;main;save", wait_flags(WAIT_DISK), 1, 9000);
    for (int i = 0; i < 100; i++)
        fixture_add(new, "app;main;parse", 10);
    scoped(diff) diff = compare(old, new);
    assert_first_lines(diff,
                       "app waits less in save (disk): -900.0 ms/s, from 9.00 s to 0 ms in all\n"
                       "-900.0 ms/s in app;main;save\n"
                       "app grew: +100.0 ms/s of CPU, from 1.0 to 101.0\n"
                       "+100.0 ms/s in app;main;parse");
}

static void test_sums_need_many_stacks(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    add_waits(new, "app;main;few", wait_flags(WAIT_DISK) | SAMPLE_SUMMED, 3, 1000);
    add_waits(new, "app;main;many", wait_flags(WAIT_DISK) | SAMPLE_SUMMED, 40, 50);
    add_waits(new, "app;main;timed", wait_flags(WAIT_DISK), 1, 1300);
    add_waits(old, "app;main;same", wait_flags(WAIT_DISK), 1, 300);
    add_waits(new, "app;main;same", wait_flags(WAIT_DISK), 1, 340);
    scoped(diff) diff = compare(old, new);
    const char *const names[] = {"many", "timed", "few", "same"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct diff_wait *wait = wait_at(diff, i);
        g_assert_cmpstr(diff_function(diff, wait->function)->function.name, ==, names[i]);
        g_assert_cmpint(wait->is_notable, ==, i < 2);
        g_assert_cmpint(significance_row_is_noise(&diff->sampling, &wait->change), ==, i >= 2);
    }
}

static void test_one_stall_in_a_day_is_named(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    old->profile->until_ns = new->profile->until_ns = FIXTURE_START_NS + 86400 * NS_PER_S;
    add_waits(new, "app;main;save", wait_flags(WAIT_DISK), 1, 2000);
    scoped(diff) diff = compare(old, new);
    g_assert_cmpint(change_ns(&wait_at(diff, 0)->change), <, NS_PER_MS);
    g_assert_true(wait_at(diff, 0)->is_notable);
}

/* On the old side the thread rests in `rest`. On the new side `ask` is its only place. */
static void test_a_place_is_judged_alike_on_both_sides(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    add_waits(old, "app;main;rest", wait_flags(WAIT_SLEEP), 1, 7000);
    add_waits(old, "app;main;serve;ask", wait_flags(WAIT_NETWORK), 1, 3000);
    add_waits(new, "app;main;serve;ask", wait_flags(WAIT_NETWORK), 1, 10000);
    scoped(diff) diff = compare(old, new);
    g_assert_cmpint(new->view->summary.idle_ns, ==, 10 * NS_PER_S);
    assert_first_lines(
        diff, "app waits more in ask (network): +700.0 ms/s, from 3.00 s to 10.0 s in all\n"
              "+700.0 ms/s in app;main;serve;ask\n" NO_CPU_CHANGE);
}

static void test_missing_waits_are_mentioned(void)
{
    scoped(fixture) old = history_new();
    scoped(fixture) new = history_new();
    struct event *loss = fixture_add_event(old, EVENT_LOSS, NULL, 0);
    loss->cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT;
    loss->value = 1;
    scoped(diff) diff = compare(old, new);
    assert_first_lines(
        diff,
        "No wait changed beyond noise.\n"
        "The waits may not be comparable: some of the old side's were not kept.\n" NO_CPU_CHANGE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/diff-waits/idle", test_idle_waits_do_not_hide_a_stall);
    g_test_add_func("/diff-waits/cpu", test_waits_do_not_hide_a_change_of_cpu_time);
    g_test_add_func("/diff-waits/sums", test_sums_need_many_stacks);
    g_test_add_func("/diff-waits/day", test_one_stall_in_a_day_is_named);
    g_test_add_func("/diff-waits/judgement", test_a_place_is_judged_alike_on_both_sides);
    g_test_add_func("/diff-waits/missing", test_missing_waits_are_mentioned);
    return g_test_run();
}
