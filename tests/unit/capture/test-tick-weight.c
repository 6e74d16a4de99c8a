/* The weights of ticks, on a simulated CPU whose true CPU time and steal are known. */
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/capture/bpf/tick-weight.h"

#define US UINT64_C(1000)
#define MS (1000 * US)
#define STEP_NS (10 * US)
#define LENGTH_NS (200000 * MS)

struct scene {
    uint64_t period_ns;
    uint64_t work_ns;       /* the mean length of a burst of work */
    uint64_t sleep_ns;      /* and of the idle time after it */
    uint64_t preemption_ns; /* and of a steal while it works */
    uint64_t wake_steal_ns; /* and of a steal as it wakes */
    uint64_t jiffy_ns;      /* how often steal is reported; 0 for at once */
    double tolerance;
};

struct cpu {
    const struct scene *scene;
    struct tick_history history;
    struct tick tick;
    uint64_t now_ns;
    uint64_t due_ns;
    uint64_t unreported_ns;
    uint64_t next_report_ns;
    struct tick_weight truth;
    struct tick_weight sampled;
};

static uint64_t around(uint64_t mean_ns)
{
    return (uint64_t)(g_test_rand_double_range(0, 2) * (double)mean_ns);
}

static void pass(struct cpu *cpu, uint64_t length_ns, bool is_idle)
{
    cpu->now_ns += length_ns;
    cpu->tick.has_idled |= is_idle;
    if (cpu->now_ns >= cpu->due_ns) {
        cpu->tick.time_ns = cpu->now_ns;
        cpu->tick.period_ns = cpu->scene->period_ns;
        cpu->tick.late_ns = cpu->now_ns - cpu->due_ns;
        cpu->tick.is_idle = is_idle;
        struct tick_weight weight = tick_weigh(&cpu->history, &cpu->tick);
        g_assert_cmpuint(weight.cpu_ns, >, 0);
        cpu->sampled.cpu_ns += is_idle ? 0 : weight.cpu_ns;
        cpu->sampled.stolen_ns += weight.stolen_ns;
        cpu->tick = (struct tick){.has_idled = is_idle};
        while (cpu->due_ns <= cpu->now_ns)
            cpu->due_ns += cpu->scene->period_ns;
    }
    if (cpu->now_ns >= cpu->next_report_ns) {
        cpu->tick.steal_ns += cpu->unreported_ns;
        cpu->unreported_ns = 0;
        cpu->next_report_ns = cpu->now_ns + cpu->scene->jiffy_ns;
    }
}

static void steal(struct cpu *cpu, uint64_t length_ns, bool is_idle)
{
    if (cpu->scene->jiffy_ns)
        cpu->unreported_ns += length_ns;
    else
        cpu->tick.steal_ns += length_ns;
    cpu->truth.stolen_ns += is_idle ? 0 : length_ns;
    pass(cpu, length_ns, is_idle);
}

/* A fifth of the time that it wants to work is stolen. */
static void work(struct cpu *cpu, uint64_t length_ns)
{
    uint64_t preemption_ns = cpu->scene->preemption_ns;
    for (uint64_t done_ns = 0; done_ns < length_ns; done_ns += STEP_NS) {
        if (preemption_ns && g_test_rand_double() * 4 * (double)preemption_ns < STEP_NS)
            steal(cpu, around(preemption_ns), false);
        cpu->truth.cpu_ns += STEP_NS;
        pass(cpu, STEP_NS, false);
    }
}

static void test_scene(const void *data)
{
    const struct scene *scene = data;
    struct cpu cpu = {.scene = scene, .due_ns = scene->period_ns};
    while (cpu.now_ns < LENGTH_NS) {
        work(&cpu, around(scene->work_ns));
        for (uint64_t until_ns = cpu.now_ns + around(scene->sleep_ns); cpu.now_ns < until_ns;)
            pass(&cpu, STEP_NS, true);
        if (scene->wake_steal_ns)
            steal(&cpu, around(scene->wake_steal_ns), true);
    }
    double cpu_ns = (double)cpu.truth.cpu_ns;
    g_test_message("CPU time %.4f of the truth; steal %.4f for %.4f",
                   (double)cpu.sampled.cpu_ns / cpu_ns, (double)cpu.sampled.stolen_ns / cpu_ns,
                   (double)cpu.truth.stolen_ns / cpu_ns);
    g_assert_cmpfloat_with_epsilon((double)cpu.sampled.cpu_ns, cpu_ns, cpu_ns * scene->tolerance);
    g_assert_cmpfloat_with_epsilon((double)cpu.sampled.stolen_ns, (double)cpu.truth.stolen_ns,
                                   cpu_ns * scene->tolerance);
}

static struct tick_weight weigh_after(struct tick_history *history, uint64_t gap_ns,
                                      uint64_t steal_ns)
{
    struct tick tick = {history->last_ns + gap_ns, 10 * MS, .steal_ns = steal_ns};
    return tick_weigh(history, &tick);
}

static void test_the_late_sample_bears_the_steal(void)
{
    struct tick_history history = {0};
    struct tick_weight late = weigh_after(&history, 107 * MS, 100 * MS);
    g_assert_cmpuint(late.cpu_ns, ==, 7 * MS);
    g_assert_cmpuint(late.stolen_ns, ==, 100 * MS);
    g_assert_cmpuint(weigh_after(&history, 3 * MS, 0).cpu_ns, ==, 3 * MS);
}

static void test_little_steal_changes_few_samples(void)
{
    struct tick_history history = {0};
    uint64_t changed = 0;
    for (int i = 0; i < 1000; i++) {
        struct tick_weight weight = weigh_after(&history, 10 * MS, 5 * US);
        g_assert_cmpuint(weight.cpu_ns + weight.stolen_ns, ==, 10 * MS);
        changed += weight.stolen_ns != 0;
    }
    g_assert_cmpuint(changed, ==, 5 * MS / STEAL_STEP_MAX_NS);
}

static void test_steal_while_the_clock_stood_still_is_dropped(void)
{
    struct tick_history history = {0};
    g_assert_cmpuint(weigh_after(&history, 60000 * MS, 4000 * MS).stolen_ns, ==, 0);
    struct tick resumed = {history.last_ns + 15 * MS, 10 * MS, .steal_ns = MS, .was_stopped = 1};
    g_assert_cmpuint(tick_weigh(&history, &resumed).stolen_ns, ==, 0);
    g_assert_cmpuint(weigh_after(&history, 10 * MS, 0).cpu_ns, ==, 10 * MS);
}

static void test_a_counter_that_jumps_costs_a_few_samples(void)
{
    struct tick_history history = {0};
    weigh_after(&history, 10 * MS, 1000000000 * MS);
    for (int i = 0; i < 5; i++)
        weigh_after(&history, 10 * MS, 0);
    g_assert_cmpuint(weigh_after(&history, 10 * MS, 0).cpu_ns, ==, 10 * MS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        struct scene scene;
    } scenes[] = {
        {"/tick-weight/no-steal", {MS, 100 * MS, .tolerance = 0.001}},
        {"/tick-weight/busy/slow-clock", {10 * MS, 100 * MS, 0, 3 * MS, .tolerance = 0.001}},
        {"/tick-weight/busy/fast-clock", {MS, 100 * MS, 0, 3 * MS, .tolerance = 0.001}},
        {"/tick-weight/busy/long-steals", {MS, 100 * MS, 0, 30 * MS, .tolerance = 0.001}},
        {"/tick-weight/busy/short-steals", {MS, 100 * MS, 0, 20 * US, .tolerance = 0.001}},
        {"/tick-weight/busy/reported-late", {MS, 100 * MS, 0, 3 * MS, 0, 4 * MS, 0.01}},
        {"/tick-weight/bursts/slow-wakes", {MS, 3 * MS, 5 * MS, 0, 2 * MS, 0, 0.02}},
        {"/tick-weight/bursts/fast-clock", {MS, 3 * MS, 5 * MS, 3 * MS, 2 * MS, 0, 0.03}},
        {"/tick-weight/bursts/slow-clock", {10 * MS, 3 * MS, 2 * MS, 3 * MS, MS, 0, 0.08}},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++)
        g_test_add_data_func(scenes[i].path, &scenes[i].scene, test_scene);
    g_test_add_func("/tick-weight/late-sample", test_the_late_sample_bears_the_steal);
    g_test_add_func("/tick-weight/little-steal", test_little_steal_changes_few_samples);
    g_test_add_func("/tick-weight/stopped", test_steal_while_the_clock_stood_still_is_dropped);
    g_test_add_func("/tick-weight/jump", test_a_counter_that_jumps_costs_a_few_samples);
    return g_test_run();
}
