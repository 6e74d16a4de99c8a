/* Waiting, losses, segments and off-CPU time, with recorded events and with hand-made ones. */
#include <glib/gstdio.h>

#include "tests/unit/pipeline/replay/fixture.h"

#define PARENT_PID (FAKE_PID_OFFSET + 2)
#define PARENT_START_NS (10 * NS_PER_MS)
#define PARSE_STACK "2/program _start:11;main:21;parse:31"
#define DEEP_STACK "2/program _start:11;main:22;large_frame:51;far_first:81;far_second:91"

/* In the recording, a sample's weight in milliseconds is the number of its scene. */
#define PARSE_SCENE 1
#define DEEP_SCENE 3
#define STACK_ID 7

static bool is_of_scene(const struct kernel_event *event, int scene)
{
    return event->kind == KERNEL_EVENT_SAMPLE && event->sample.weight_ns == scene * NS_PER_MS;
}

/* A copy of a recorded sample in parse(), from which the tests make their own events. */
static struct {
    struct capture_task task;
    struct user_state user;
    struct stack_run run;
    uint8_t stack[512];
} model;

static bool keep_parent_in_parse(struct kernel_event *event)
{
    if (!is_of_scene(event, PARSE_SCENE))
        return event->pid == PARENT_PID && event->kind != KERNEL_EVENT_SAMPLE &&
               event->kind != KERNEL_EVENT_EXIT;
    g_assert(event->task);
    model.task = *event->task;
    model.user = *event->sample.user;
    model.run = model.user.runs[0];
    g_assert_cmpuint(model.run.size, <=, sizeof model.stack);
    model.run.bytes = memcpy(model.stack, model.run.bytes, model.run.size);
    model.user.runs = &model.run;
    return true;
}

/* Takes one second. Leaves the parent running, with two samples in parse() stored and named. */
static void start_parent(struct fixture *fixture)
{
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_play(fixture);
    fixture_finish(fixture);
}

static void send_like_model(enum kernel_event_kind kind, int64_t weight_ns)
{
    fake_sampler_send(&(struct kernel_event){
        .kind = kind,
        .time_ns = clock_boot_ns(),
        .pid = PARENT_PID,
        .tid = PARENT_PID,
        .task = &model.task,
        .stack_id = kind == KERNEL_EVENT_WAIT_STACK ? STACK_ID : 0,
        .sample = {.weight_ns = weight_ns, .user = &model.user},
    });
}

static void send_sample(void)
{
    send_like_model(KERNEL_EVENT_SAMPLE, NS_PER_MS);
}

static void send_loss(uint32_t cause, uint64_t count)
{
    fake_sampler_send(&(struct kernel_event){
        .kind = KERNEL_EVENT_LOSS, .time_ns = clock_boot_ns(), .loss = {cause, count}});
}

static void assert_stacks(struct fixture *fixture, const char *expected)
{
    scoped(answer) answer = fixture_answer(fixture);
    g_assert_cmpstr(answer->stacks, ==, expected);
}

/* Compares only the events whose line contains `word`. */
static void assert_events(struct fixture *fixture, const char *word, const char *expected)
{
    scoped(answer) answer = fixture_answer(fixture);
    g_auto(GStrv) lines = g_strsplit(answer->events, "\n", -1);
    g_autoptr(GString) found = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (strstr(*line, word))
            g_string_append_printf(found, "%s\n", g_strchug(*line));
    g_assert_cmpstr(found->str, ==, expected);
}

static unsigned segment_count(struct fixture *fixture)
{
    scoped(answer) answer = fixture_answer(fixture);
    return answer->segments;
}

static void test_a_sample_waits_for_its_rules(struct fixture *fixture, const void *)
{
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_play(fixture);
    fixture_flush(fixture);
    g_assert_cmpuint(fixture_counts(fixture).pending, ==, 2);
    assert_stacks(fixture, "");

    fixture_advance(fixture, NS_PER_S);
    fixture_finish(fixture);
    g_assert_cmpuint(fixture_counts(fixture).pending, ==, 0);
    assert_stacks(fixture, PARSE_STACK " 2x 2ms\n");
    assert_events(fixture, "first-run", "60 first-run 2/program program\n");

    /* Now the rules are cached, so the next sample needs no worker. */
    send_sample();
    fixture_flush(fixture);
    assert_stacks(fixture, PARSE_STACK " 3x 3ms\n");
}

static bool keep_deep_samples(struct kernel_event *event)
{
    return event->kind != KERNEL_EVENT_SAMPLE || is_of_scene(event, DEEP_SCENE);
}

/* The address of a frame is known only once the rule of the frame before it has arrived. By then,
 * later records have overwritten the first samples' parts in the ring. */
static void test_a_deep_stack_takes_several_rounds(struct fixture *fixture, const void *)
{
    fake_sampler_set_filter(keep_deep_samples);
    for (int i = 0; i < 3; i++) {
        fixture_start_playing(fixture);
        fixture_advance(fixture, 250 * NS_PER_MS);
    }
    g_assert_cmpuint(fixture_counts(fixture).pending, ==, 6);
    fixture_finish(fixture);
    assert_stacks(fixture, DEEP_STACK " 6x 18ms\n");
}

static void test_stopping_stores_what_waits(struct fixture *fixture, const void *)
{
    fake_sampler_set_filter(keep_deep_samples);
    fixture_play(fixture);
    recorder_stop(fixture->recorder);
    scoped(answer) answer = answer_read(fixture->store, fixture->origin_ns, fixture->origin_ns);
    g_assert_cmpstr(answer->stacks, ==, DEEP_STACK " 2x 6ms\n");
}

static void test_a_full_queue_is_a_counted_loss(struct fixture *fixture, const void *)
{
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_play(fixture);
    g_autofree uint8_t *ballast = g_malloc0(1 << 20);
    struct stack_run runs[] = {model.run, {0x10000000, ballast, 1 << 20}};
    model.user.runs = runs;
    model.user.run_count = G_N_ELEMENTS(runs);
    for (int i = 0; i < 50; i++)
        send_sample();
    fixture_finish(fixture);

    struct sample_counts counts = fixture_counts(fixture);
    uint64_t lost = counts.losses[PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE];
    g_assert_cmpuint(lost, >, 0);
    g_assert_cmpuint(counts.stored, >, 2);
    g_assert_cmpuint(counts.stored + lost, ==, 52);
    g_autofree char *expected =
        g_strdup_printf(PARSE_STACK " %dx %dms\n", (int)counts.stored, (int)counts.stored);
    assert_stacks(fixture, expected);
}

static void test_lost_records_are_counted(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    fixture_advance(fixture, 500 * NS_PER_MS);
    send_loss(PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL, 3);
    send_loss(PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL, 4);
    send_loss(PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED, 1);
    send_loss(PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND, 20);
    fixture_flush(fixture);
    fixture_flush(fixture);
    assert_events(fixture, "loss",
                  "1000 loss malformed 1\n"
                  "1000 loss ring_full 7\n"
                  "1000 loss sideband 20\n");
    /* Sideband records are not samples. */
    g_assert_cmpuint(fixture_counts(fixture).taken, ==, 2 + 7 + 1);
}

static bool drop_childs_exec(struct kernel_event *event)
{
    if (event->pid == PARENT_PID)
        return event->kind != KERNEL_EVENT_SAMPLE;
    return event->kind != KERNEL_EVENT_EXEC && event->kind != KERNEL_EVENT_MAPPING;
}

/* The new program has its code at the same addresses, so the old mappings would give names. */
static void test_a_missed_exec_ends_the_old_mappings(struct fixture *fixture, const void *)
{
    fake_sampler_set_filter(drop_childs_exec);
    fixture_play(fixture);
    fixture_finish(fixture);
    assert_stacks(fixture, "3/program [incomplete];[unknown] 2x 10ms\n"
                           "3/program _start:11;main:24;in_child:61 2x 8ms\n");
}

static void test_a_sideband_gap_finds_a_missed_exit(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    fixture_run_seconds(fixture, 4);
    g_assert_nonnull(process_table_find(recorder_processes(fixture->recorder), PARENT_PID));

    fake_sampler_send(
        &(struct kernel_event){.kind = KERNEL_EVENT_SIDEBAND_GAP, .time_ns = clock_boot_ns()});
    /* A process is still sampled for a moment after its exit. */
    send_sample();
    fixture_run_seconds(fixture, 4);
    g_assert_null(process_table_find(recorder_processes(fixture->recorder), PARENT_PID));
    assert_stacks(fixture, PARSE_STACK " 3x 3ms\n");
}

static bool rename_and_keep_parse(struct kernel_event *event)
{
    static struct capture_task task;
    if (event->kind == KERNEL_EVENT_EXEC)
        event->name = "second";
    if (event->task) {
        task = *event->task;
        g_strlcpy(task.process_name, "second", sizeof task.process_name);
        event->task = &task;
    }
    return keep_parent_in_parse(event);
}

static void test_a_reused_pid_is_another_process(struct fixture *fixture, const void *)
{
    /* The first process's samples are still waiting when the second process takes the PID. */
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_play(fixture);
    fake_sampler_set_filter(rename_and_keep_parse);
    fixture_play(fixture);
    fixture_finish(fixture);
    assert_stacks(fixture, PARSE_STACK " 2x 2ms\n"
                                       "2/second _start:11;main:21;parse:31 2x 2ms\n");
    assert_events(fixture, "exec",
                  "30 exec 2/program\n"
                  "1030 exec 2/second\n");
}

static void test_a_reused_pid_whose_fork_was_missed(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    model.task.start_ns = clock_boot_ns();
    fixture_advance(fixture, NS_PER_MS);
    send_sample();
    fixture_finish(fixture);
    assert_stacks(fixture, "2/program [incomplete];[unknown] 1x 1ms\n" PARSE_STACK " 2x 2ms\n");
}

static void test_a_deleted_file_gives_no_callers(struct fixture *fixture, const void *)
{
    /* parse() keeps a frame pointer, which an unwinder that guesses would follow. */
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_start_playing(fixture);
    g_assert_no_errno(g_unlink(fixture->program_path));
    fixture_advance(fixture, NS_PER_S);
    fixture_finish(fixture);
    assert_stacks(fixture, "2/program [incomplete];? 2x 2ms\n");
    g_assert_cmpuint(fixture_counts(fixture).incomplete, ==, 2);
}

/* Stores one more sample, and reads only the segment that the sample is in. */
static void assert_last_segment_stands_alone(struct fixture *fixture)
{
    fixture_advance(fixture, NS_PER_S);
    int64_t since_ns = clock_boot_ns();
    send_sample();
    fixture_finish(fixture);
    scoped(answer) answer = answer_read(fixture->store, fixture->origin_ns, since_ns);
    g_assert_cmpuint(answer->segments, ==, 1);
    g_assert_cmpstr(answer->stacks, ==, PARSE_STACK " 1x 1ms\n");
    g_assert_cmpstr(answer->events, ==,
                    "    10 start 2/program\n"
                    "    30 exec 2/program\n"
                    "    40 load 2/program program\n"
                    "    60 first-run 2/program program\n");
}

static void test_a_segment_ends_after_two_minutes(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    fixture_run_seconds(fixture, 118);
    g_assert_cmpuint(segment_count(fixture), ==, 1);
    fixture_run_seconds(fixture, 3);
    g_assert_cmpuint(segment_count(fixture), ==, 2);
    assert_last_segment_stands_alone(fixture);
    assert_stacks(fixture, PARSE_STACK " 3x 3ms\n");
}

static void send_samples(struct fixture *fixture, int count)
{
    for (int i = 1; i <= count; i++) {
        send_sample();
        if (i % 50000 == 0)
            fixture_run_seconds(fixture, 1);
    }
}

static void test_a_busy_segment_ends_after_one_minute(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    send_samples(fixture, 100000);
    fixture_run_seconds(fixture, 56);
    g_assert_cmpuint(segment_count(fixture), ==, 1);
    fixture_run_seconds(fixture, 3);
    g_assert_cmpuint(segment_count(fixture), ==, 2);
}

static void test_a_segment_ends_by_size(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    send_samples(fixture, 450000);
    fixture_run_seconds(fixture, 2);
    g_assert_cmpuint(segment_count(fixture), ==, 1);
    send_samples(fixture, 50000);
    fixture_run_seconds(fixture, 2);
    g_assert_cmpuint(segment_count(fixture), ==, 2);
    assert_last_segment_stands_alone(fixture);
    assert_stacks(fixture, PARSE_STACK " 500003x 500003ms\n");
}

static void test_a_segment_waits_for_late_names(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    fixture_run_seconds(fixture, 118);
    /* The instruction before has the same rule and the same line, but no name yet. */
    model.user.registers[REGISTER_IP] -= 5;
    send_sample();
    fixture_flush(fixture);
    assert_stacks(fixture, "2/program _start:11;main:21;? 1x 1ms\n" PARSE_STACK " 2x 2ms\n");

    fixture_run_seconds(fixture, 1);
    fixture_finish(fixture);
    fixture_run_seconds(fixture, 2);
    g_assert_cmpuint(segment_count(fixture), ==, 2);
    assert_stacks(fixture, PARSE_STACK " 3x 3ms\n");
    assert_last_segment_stands_alone(fixture);
}

/* Each batch has its part of the gap, so that history has the gap even if the daemon is killed. */
static void test_suspension_is_a_gap(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    recorder_set_suspended(fixture->recorder, true);
    g_assert_true(fake_sampler_is_stopped());
    fixture_run_seconds(fixture, 1);
    assert_events(fixture, "gap", "1000 gap suspended 1000ms\n");

    fixture_advance(fixture, 250 * NS_PER_MS);
    recorder_set_suspended(fixture->recorder, false);
    g_assert_false(fake_sampler_is_stopped());
    fixture_run_seconds(fixture, 2);
    assert_events(fixture, "gap",
                  "1000 gap suspended 1000ms\n"
                  "2000 gap suspended 250ms\n");
    g_assert_cmpint(recorder_state(fixture->recorder).suspension.ended_ns, ==, 1250 * NS_PER_MS);
}

static void send_wait(uint64_t stack_id, int64_t length_ns, uint32_t flags)
{
    struct captured_wait wait = {clock_boot_ns() - length_ns, length_ns,
                                 .flags = wait_flags(WAIT_LOCK) | flags};
    fake_sampler_send(&(struct kernel_event){.kind = KERNEL_EVENT_WAIT,
                                             .pid = PARENT_PID,
                                             .tid = PARENT_PID,
                                             .stack_id = stack_id,
                                             .wait = wait});
}

/* Flushes, and compares the waits that have been handed out since the last call. */
static void assert_waits(struct fixture *fixture, const char *expected)
{
    fixture_flush(fixture);
    g_assert_cmpstr(fixture->waits->str, ==, expected);
    g_string_truncate(fixture->waits, 0);
}

static void test_waits_share_a_stack_until_its_release(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    send_like_model(KERNEL_EVENT_WAIT_STACK, 0);
    fixture_advance(fixture, 300 * NS_PER_MS);
    send_wait(STACK_ID, 300 * NS_PER_MS, SAMPLE_TRACED);
    assert_waits(fixture, "  1000 " PARSE_STACK " 300ms\n");
    fixture_advance(fixture, 400 * NS_PER_MS);
    send_wait(STACK_ID, 400 * NS_PER_MS, SAMPLE_TRACED);
    fake_sampler_send(
        &(struct kernel_event){.kind = KERNEL_EVENT_WAIT_RELEASE, .stack_id = STACK_ID});
    assert_waits(fixture, "  1300 " PARSE_STACK " 400ms\n");
    send_wait(STACK_ID, 400 * NS_PER_MS, SAMPLE_TRACED);
    assert_waits(fixture, "");

    /* Traced waits are not in history, and no wait is in the counts. */
    assert_stacks(fixture, PARSE_STACK " 2x 2ms\n");
    g_assert_cmpuint(fixture_counts(fixture).taken, ==, 2);
}

/* By then, the stack's locations have been evicted too. */
static void test_a_stack_outlives_its_dictionary(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    send_like_model(KERNEL_EVENT_WAIT_STACK, 0);
    fixture_run_seconds(fixture, 1000);
    send_wait(STACK_ID, NS_PER_S, 0);
    assert_waits(fixture, "1000000 " PARSE_STACK " 1000ms\n");
}

static void test_a_wait_without_a_stack_is_kept(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    send_wait(0, 100 * NS_PER_MS, 0);
    assert_waits(fixture, "   900 2/program [incomplete];[unknown] 100ms\n");
}

static void test_tracing_ends_with_the_last_reader(struct fixture *fixture, const void *)
{
    start_parent(fixture);
    g_assert_true(recorder_prepare_tracing(fixture->recorder, NULL));
    struct followed_process parent = {.pid = PARENT_PID,
                                      .start_ns = fixture->origin_ns + PARENT_START_NS,
                                      .frequency_hz = 99,
                                      .wall = true};
    recorder_follow(fixture->recorder, &parent, 1, true);
    g_assert_true(fake_sampler_watches_waits());
    recorder_follow(fixture->recorder, NULL, 0, true);
    g_assert_false(fake_sampler_watches_waits());
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    fixture_add_test("/pipeline/rules/wait", test_a_sample_waits_for_its_rules);
    fixture_add_test("/pipeline/rules/rounds", test_a_deep_stack_takes_several_rounds);
    fixture_add_test("/pipeline/rules/stop", test_stopping_stores_what_waits);
    fixture_add_test("/pipeline/rules/deleted-file", test_a_deleted_file_gives_no_callers);
    fixture_add_test("/pipeline/losses/queue", test_a_full_queue_is_a_counted_loss);
    fixture_add_test("/pipeline/losses/records", test_lost_records_are_counted);
    fixture_add_test("/pipeline/sideband/missed-exec", test_a_missed_exec_ends_the_old_mappings);
    fixture_add_test("/pipeline/sideband/gap", test_a_sideband_gap_finds_a_missed_exit);
    fixture_add_test("/pipeline/reused-pid/seen", test_a_reused_pid_is_another_process);
    fixture_add_test("/pipeline/reused-pid/missed", test_a_reused_pid_whose_fork_was_missed);
    fixture_add_test("/pipeline/segments/time", test_a_segment_ends_after_two_minutes);
    fixture_add_test("/pipeline/segments/busy", test_a_busy_segment_ends_after_one_minute);
    fixture_add_test("/pipeline/segments/size", test_a_segment_ends_by_size);
    fixture_add_test("/pipeline/segments/late-names", test_a_segment_waits_for_late_names);
    fixture_add_test("/pipeline/suspension", test_suspension_is_a_gap);
    fixture_add_test("/pipeline/waits/shared-stack", test_waits_share_a_stack_until_its_release);
    fixture_add_test("/pipeline/waits/dictionary", test_a_stack_outlives_its_dictionary);
    fixture_add_test("/pipeline/waits/no-stack", test_a_wait_without_a_stack_is_kept);
    fixture_add_test("/pipeline/waits/last-reader", test_tracing_ends_with_the_last_reader);
    return g_test_run();
}
