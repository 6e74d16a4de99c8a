/* Tests that chunks read back exactly as written, and that a reader never guesses what a missing
 * chunk carried. */
#include <string.h>

#include "common/stream/chunk-table.h"
#include "tests/unit/common/stream-fixture.h"

static void assert_reads(struct fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    fixture_read(fixture, &error);
    g_assert_no_error(error);
}

static void send_batch(struct fixture *fixture)
{
    fixture_write(fixture);
    batch_clear(fixture->sent);
    assert_reads(fixture);
}

static void lose_batch(struct fixture *fixture)
{
    fixture_write(fixture);
    batch_clear(fixture->sent);
}

static void take_new_writer(struct fixture *fixture, int64_t shift_ns)
{
    chunk_writer_free(fixture->writer);
    fixture->writer = chunk_writer_new(shift_ns);
}

static bool bytes_hold(const struct fixture *fixture, const char *text)
{
    return memmem(fixture->bytes->data, fixture->bytes->len, text, strlen(text));
}

static void test_random_round_trips(void)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = fixture_new();
        for (int chunk = 0; chunk < 6; chunk++) {
            if (!g_rand_int_range(random, 0, 5))
                take_new_writer(fixture, 0);
            fixture_add_random(fixture, random, g_rand_int_range(random, 0, 20));
            fixture_round_trip(fixture);
        }
    }
}

static void test_entries_go_once_and_only_if_used(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add_thread(fixture, "secret", 0);
    fixture_add_stack(fixture, "/secret", "secret");
    fixture_write(fixture);
    g_assert_cmpuint(fixture->bytes->len, ==, 0);

    uint32_t thread = fixture_add_thread(fixture, "app", 0);
    uint32_t stack = fixture_add_stack(fixture, "/app", "main;work");
    for (int chunk = 0; chunk < 2; chunk++) {
        fixture_add_sample(fixture, thread, stack);
        fixture_round_trip(fixture);
        g_assert_false(bytes_hold(fixture, "secret"));
        g_assert_cmpint(bytes_hold(fixture, "work"), ==, chunk == 0);
    }
}

static void test_late_name(void)
{
    scoped(fixture) fixture = fixture_new();
    struct dictionary *dictionary = fixture->sent_dictionary;
    uint32_t location = dictionary_add_location(dictionary, 0, 0x1234);
    fixture_add_sample(fixture, fixture_add_thread(fixture, "app", 0),
                       dictionary_add_stack(dictionary, 0, location));
    fixture_round_trip(fixture);
    g_assert_cmpuint(chunk_writer_unnamed(fixture->writer), ==, 1);
    struct sample sample = g_array_index(fixture->received->samples, struct sample, 0);

    struct function_entry function = {.name = dictionary_add_string(dictionary, "late")};
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    dictionary_name_location(dictionary, location, &frame, 1);
    g_byte_array_set_size(fixture->bytes, 0);
    chunk_writer_write(fixture->writer, dictionary, NULL, fixture->bytes);
    assert_reads(fixture);
    g_assert_cmpuint(chunk_writer_unnamed(fixture->writer), ==, 0);
    g_array_append_val(fixture->received->samples, sample);
    fixture_assert_sample(fixture, 0, "app/app;late");
}

static void rename_and_send(struct fixture *fixture, uint32_t location, const char *name,
                            enum debug_info debug_info)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct function_entry function = {.name = dictionary_add_string(dictionary, name),
                                      .debug_info = debug_info};
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    dictionary_name_location(dictionary, location, &frame, 1);
    fixture_add_sample(fixture, fixture_add_thread(fixture, "app", 0),
                       dictionary_add_stack(dictionary, 0, location));
    fixture_round_trip(fixture);
}

static void test_only_a_better_name_replaces_another(void)
{
    static const struct {
        const char *name;
        enum debug_info debug_info;
        const char *reads_as;
        enum name_quality quality;
    } steps[] = {
        {NULL, DEBUG_INFO_NOT_READ, "app/app;", NAME_QUALITY_NONE},
        {"early", DEBUG_INFO_NOT_READ, "app/app;early", NAME_QUALITY_SYMBOL},
        {NULL, DEBUG_INFO_ABSENT, "app/app;early", NAME_QUALITY_SYMBOL},
        {"symbol", DEBUG_INFO_TOO_LARGE, "app/app;symbol", NAME_QUALITY_SYMBOL},
        {"other", DEBUG_INFO_ABSENT, "app/app;symbol", NAME_QUALITY_SYMBOL},
        {"lines", DEBUG_INFO_PRESENT, "app/app;lines", NAME_QUALITY_LINES},
        {"other", DEBUG_INFO_PRESENT, "app/app;lines", NAME_QUALITY_LINES},
    };
    scoped(fixture) fixture = fixture_new();
    uint32_t location = dictionary_add_location(fixture->sent_dictionary, 0, 0x1234);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        rename_and_send(fixture, location, steps[i].name, steps[i].debug_info);
        fixture_assert_sample(fixture, 0, steps[i].reads_as);
        g_assert_cmpint(dictionary_name_quality(fixture->dictionary, 1), ==, steps[i].quality);
    }
}

static void test_shifts_add_up(void)
{
    scoped(fixture) fixture = fixture_new();
    take_new_writer(fixture, 500);
    chunk_reader_free(fixture->reader);
    fixture->reader = chunk_reader_new(fixture->dictionary, 7);
    fixture_add_sample(fixture, fixture_add_thread(fixture, "app", 0), 0);
    struct event event = {.time_ns = 1000, .duration_ns = 3, .kind = EVENT_REGION};
    g_array_append_val(fixture->sent->events, event);
    send_batch(fixture);

    g_assert_cmpint(g_array_index(fixture->received->samples, struct sample, 0).time_ns, ==, 507);
    g_assert_cmpint(g_array_index(fixture->received->events, struct event, 0).time_ns, ==, 1507);
    g_assert_cmpint(g_array_index(fixture->received->events, struct event, 0).duration_ns, ==, 3);
    g_assert_cmpint(dictionary_process(fixture->dictionary, 1)->start_ns, ==, 507);
    g_assert_cmpint(dictionary_process(fixture->dictionary, 1)->since_ns, ==, 507);
}

static void test_chunks_are_unpacked_quickly(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    scoped(fixture) fixture = fixture_new();
    fixture_make_compact(fixture);
    fixture_add_random(fixture, random, 100);
    fixture_add_random_lives(fixture, random, 100);
    g_array_set_size(fixture->sent->sources, 0);
    fixture_write(fixture);
    g_assert_cmpuint(check_quick_unpack(fixture->bytes->data, fixture->bytes->len), ==, 0);
}

static void test_absurd_time_costs_no_chunk(void)
{
    scoped(fixture) fixture = fixture_new();
    struct event event = {.time_ns = INT64_MAX, .duration_ns = -1, .kind = EVENT_REGION};
    g_array_append_val(fixture->sent->events, event);
    send_batch(fixture);
    event = g_array_index(fixture->received->events, struct event, 0);
    g_assert_cmpint(event.time_ns, ==, TIME_MAX_NS);
    g_assert_cmpint(event.duration_ns, ==, 0);
}

static void test_missing_chunk(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t kept = fixture_add_thread(fixture, "kept", 0);
    fixture_add_sample(fixture, kept, fixture_add_stack(fixture, "/app", "main;a"));
    send_batch(fixture);

    uint32_t gone = fixture_add_thread(fixture, "gone", 0);
    fixture_add_sample(fixture, gone, fixture_add_stack(fixture, "/app", "main;b"));
    fixture_add_sample(fixture, gone, fixture_add_stack(fixture, "/lib", "x"));
    lose_batch(fixture);

    fixture_add_sample(fixture, kept, fixture_add_stack(fixture, "/app", "main;a;c"));
    fixture_add_sample(fixture, gone, fixture_add_stack(fixture, "/app", "main;b"));
    fixture_add_sample(fixture, kept, fixture_add_stack(fixture, "/app", "main;b;d"));
    fixture_add_sample(fixture, kept, fixture_add_stack(fixture, "/app", "main;a;b"));
    fixture_add_sample(fixture, kept, fixture_add_stack(fixture, "/lib", "y"));
    send_batch(fixture);
    fixture_assert_sample(fixture, 0, "kept/kept;main;a;c");
    fixture_assert_sample(fixture, 1, "[lost]/[lost];[lost]");
    fixture_assert_sample(fixture, 2, "kept/kept;[lost];d");
    fixture_assert_sample(fixture, 3, "kept/kept;main;a;[lost]");
    fixture_assert_sample(fixture, 4, "kept/kept;[lost]");
}

static void test_missing_restart(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add_sample(fixture, fixture_add_thread(fixture, "old", 0),
                       fixture_add_stack(fixture, "/old", "old"));
    send_batch(fixture);

    take_new_writer(fixture, 0);
    uint32_t thread = fixture_add_thread(fixture, "new", 0);
    uint32_t stack = fixture_add_stack(fixture, "/new", "new");
    fixture_add_sample(fixture, thread, stack);
    lose_batch(fixture);
    fixture_add_sample(fixture, thread, stack);
    send_batch(fixture);
    fixture_assert_sample(fixture, 0, "[lost]/[lost];[lost]");
}

/* From the leaf up, each received frame must be the true frame, unless "[lost]" replaces that frame
 * or all the remaining frames. */
static void assert_true_or_lost(const struct fixture *fixture, uint32_t sent, uint32_t received)
{
    while (received) {
        const struct stack_entry *truth = dictionary_stack(fixture->sent_dictionary, sent);
        const struct stack_entry *node = dictionary_stack(fixture->dictionary, received);
        const struct location_entry *location =
            dictionary_location(fixture->dictionary, node->location);
        bool lost = dictionary_module(fixture->dictionary, location->module)->kind == MODULE_LOST;
        g_assert_cmpuint(sent, !=, 0);
        if (lost && !node->parent)
            return;
        if (!lost)
            g_assert_cmpuint(
                location->offset, ==,
                dictionary_location(fixture->sent_dictionary, truth->location)->offset);
        sent = truth->parent;
        received = node->parent;
    }
    g_assert_cmpuint(sent, ==, 0);
}

static void test_random_missing_chunks(void)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = fixture_new();
        for (int chunk = 0; chunk < 12; chunk++) {
            batch_clear(fixture->sent);
            if (!g_rand_int_range(random, 0, 6))
                take_new_writer(fixture, 0);
            fixture_add_random(fixture, random, 8);
            fixture_write(fixture);
            if (!g_rand_int_range(random, 0, 3))
                continue;
            assert_reads(fixture);
            g_assert_cmpuint(fixture->received->samples->len, ==, 8);
            for (guint i = 0; i < 8; i++) {
                struct sample sent = g_array_index(fixture->sent->samples, struct sample, i);
                struct sample read = g_array_index(fixture->received->samples, struct sample, i);
                g_assert_cmpint(read.weight_ns, ==, sent.weight_ns);
                assert_true_or_lost(fixture, sent.stack, read.stack);
            }
        }
    }
}

static void test_deepest_stack(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t thread = fixture_add_thread(fixture, "app", 0);
    uint32_t stack = fixture_add_stack(fixture, "/app", "recurse");
    for (int depth = 1; depth < STREAM_MAX_DEPTH; depth++)
        stack = dictionary_add_stack(fixture->sent_dictionary, stack, 1);
    fixture_add_sample(fixture, thread, stack);
    fixture_round_trip(fixture);

    g_autoptr(GError) error = NULL;
    fixture_add_sample(fixture, thread, dictionary_add_stack(fixture->sent_dictionary, stack, 1));
    fixture_write(fixture);
    g_assert_false(fixture_read(fixture, &error));
    g_assert_cmpstr(error->message, ==, "damaged: a stack is too deep");
}

static void test_long_ancestry(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t thread = 0;
    for (uint32_t parent = 0; parent < STREAM_MAX_DEPTH + 10; parent++)
        thread = fixture_add_thread(fixture, "sh", parent);
    fixture_add_sample(fixture, thread, 0);
    send_batch(fixture);

    const struct dictionary *dictionary = fixture->dictionary;
    thread = g_array_index(fixture->received->samples, struct sample, 0).thread;
    const struct process_entry *process =
        dictionary_process(dictionary, dictionary_thread(dictionary, thread)->process);
    g_assert_cmpuint(process->pid, ==, STREAM_MAX_DEPTH + 10);
    while (process->parent)
        process = dictionary_process(dictionary, process->parent);
    g_assert_cmpstr(dictionary_string(dictionary, process->name), ==, "[lost]");
}

static void test_batch_larger_than_a_record(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t thread = fixture_add_thread(fixture, "app", 0);
    g_autofree char *name = g_strnfill(STRING_MAX_BYTES, 'x');
    for (int i = 0; i < 300; i++) {
        name[i] = 'y';
        fixture_add_sample(fixture, thread, fixture_add_stack(fixture, "/app", name));
    }
    fixture_round_trip(fixture);
    g_assert_cmpuint(fixture->bytes->len, >, RECORD_MAX_BYTES);

    for (guint i = 0; i <= TABLE_MAX_ROWS; i++)
        fixture_add_sample(fixture, thread, 0);
    send_batch(fixture);
    g_assert_cmpuint(fixture->received->samples->len, ==, TABLE_MAX_ROWS + 1);
}

static void test_source_larger_than_a_record(void)
{
    scoped(fixture) fixture = fixture_new();
    const size_t line_bytes = 1000;
    const size_t size = 20000 * line_bytes;
    char *text = g_strnfill(size, 'x');
    for (size_t end = line_bytes; end <= size; end += line_bytes)
        text[end - 1] = '\n';
    struct source_text source = {.text = g_bytes_new_take(text, size), .first_line = 1};
    g_array_append_val(fixture->sent->sources, source);
    send_batch(fixture);

    size_t seen = 0;
    for (guint i = 0; i < fixture->received->sources->len; i++) {
        source = g_array_index(fixture->received->sources, struct source_text, i);
        g_assert_cmpuint((source.first_line - 1) * line_bytes, ==, seen);
        seen += g_bytes_get_size(source.text);
    }
    g_assert_cmpuint(seen, ==, size);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/chunk/random-round-trips", test_random_round_trips);
    g_test_add_func("/chunk/entries-go-once-and-only-if-used",
                    test_entries_go_once_and_only_if_used);
    g_test_add_func("/chunk/late-name", test_late_name);
    g_test_add_func("/chunk/only-a-better-name-replaces-another",
                    test_only_a_better_name_replaces_another);
    g_test_add_func("/chunk/shifts-add-up", test_shifts_add_up);
    g_test_add_func("/chunk/chunks-are-unpacked-quickly", test_chunks_are_unpacked_quickly);
    g_test_add_func("/chunk/absurd-time-costs-no-chunk", test_absurd_time_costs_no_chunk);
    g_test_add_func("/chunk/missing-chunk", test_missing_chunk);
    g_test_add_func("/chunk/missing-restart", test_missing_restart);
    g_test_add_func("/chunk/random-missing-chunks", test_random_missing_chunks);
    g_test_add_func("/chunk/deepest-stack", test_deepest_stack);
    g_test_add_func("/chunk/long-ancestry", test_long_ancestry);
    g_test_add_func("/chunk/batch-larger-than-a-record", test_batch_larger_than_a_record);
    g_test_add_func("/chunk/source-larger-than-a-record", test_source_larger_than_a_record);
    return g_test_run();
}
