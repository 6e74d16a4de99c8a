/* Tests how top's keys move through a month of history. */
#include <glib.h>

#include "client/tui/time-window.h"

#define DAY_NS (86400 * NS_PER_S)
#define NOW_NS (20000 * DAY_NS)

static const struct range history = {NOW_NS - 29 * DAY_NS, NOW_NS};

static struct time_window live_window(void)
{
    struct time_window window = {.span.until_ns = NOW_NS, .is_history = true};
    time_window_follow(&window);
    return window;
}

static void zoom(struct time_window *window, int direction, int presses)
{
    for (int i = 0; i < presses; i++)
        time_window_zoom(window, direction, history);
}

static void test_seven_presses_reach_the_start_of_history(void)
{
    struct time_window window = live_window();
    zoom(&window, 1, 1);
    g_assert_true(window.follows);
    zoom(&window, 1, 6);
    g_assert_false(window.follows);
    g_assert_cmpint(time_window_range(&window).since_ns, ==, history.since_ns);
    g_assert_cmpint(time_window_range(&window).until_ns, ==, NOW_NS);
}

static void test_ten_presses_lead_from_a_month_to_a_second(void)
{
    struct time_window window = {.span = history, .is_history = true};
    zoom(&window, -1, 6);
    g_assert_cmpint(window.span.until_ns, ==, NOW_NS);
    zoom(&window, -1, 4);
    g_assert_cmpint(range_length_ns(window.span), ==, NS_PER_S);
}

static void test_any_part_of_a_month_can_be_chosen(void)
{
    struct time_window window = {.span = history, .is_history = true};
    struct range week = {NOW_NS - 20 * DAY_NS, NOW_NS - 13 * DAY_NS};
    time_window_choose(&window, week, history);
    g_assert_cmpmem(&window.chosen, sizeof week, &week, sizeof week);
    zoom(&window, -1, 2);
    g_assert_cmpint(window.span.since_ns, ==, NOW_NS - 17 * DAY_NS);
    g_assert_cmpint(range_length_ns(time_window_range(&window)), ==, DAY_NS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/time-window/out", test_seven_presses_reach_the_start_of_history);
    g_test_add_func("/time-window/in", test_ten_presses_lead_from_a_month_to_a_second);
    g_test_add_func("/time-window/choose", test_any_part_of_a_month_can_be_chosen);
    return g_test_run();
}
