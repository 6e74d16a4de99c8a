/* Reads chunks that our writer would never produce. The tests spell out each column's numbers, so
 * they also check that the released encoding does not change. */
#include "common/error.h"
#include "common/stream/life-list.h"
#include "tests/unit/common/stream-fixture.h"

/* The arrays last until the end of the enclosing block. */
#define SET_COLUMN(table, column, type, ...) \
    ((table).column = (type[]){__VA_ARGS__}, \
     (table).n_##column = G_N_ELEMENTS(((type[]){__VA_ARGS__})))
#define SET(table, column, ...) SET_COLUMN(table, column, uint64_t, __VA_ARGS__)
#define SET_SIGNED(table, column, ...) SET_COLUMN(table, column, int64_t, __VA_ARGS__)

static void assert_refused(const Profd__Chunk *chunk, const char *fault)
{
    scoped(fixture) fixture = fixture_new();
    g_autoptr(GError) error = NULL;
    struct sample earlier = {0};
    g_array_append_val(fixture->received->samples, earlier);
    g_assert_false(chunk_reader_read(fixture->reader, chunk, fixture->received, &error));
    g_assert_error(error, PROFD_ERROR, ERROR_DAMAGED);
    g_autofree char *message = g_strconcat("damaged: ", fault, NULL);
    g_assert_cmpstr(error->message, ==, message);
    g_assert_cmpuint(fixture->received->samples->len, ==, 1);
    g_assert_cmpuint(fixture->received->events->len, ==, 0);
}

static void test_stacks(void)
{
    Profd__Stacks stacks = PROFD__STACKS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.stacks = &stacks;
    stacks.first_id = 1;
    SET(stacks, parent, 2); /* its own parent */
    assert_refused(&chunk, "an entry is used before it is added");
    SET(stacks, parent, 3, 1); /* each other's parent */
    assert_refused(&chunk, "an entry is used before it is added");
    SET(stacks, parent, UINT64_C(1) << 40);
    assert_refused(&chunk, "a column is too long or a value too large");
    SET(stacks, parent, 0, 0);
    stacks.first_id = UINT32_MAX;
    assert_refused(&chunk, "ids are repeated or out of range");
    stacks.first_id = 0;
    assert_refused(&chunk, "ids are repeated or out of range");
    stacks.first_id = 1;
    SET(stacks, location, 0, 0, 0);
    assert_refused(&chunk, "a column is too long or a value too large");

    g_autofree uint64_t *many = g_new0(uint64_t, TABLE_MAX_ROWS + 1);
    stacks.parent = many;
    stacks.n_parent = TABLE_MAX_ROWS + 1;
    assert_refused(&chunk, "a table has too many rows");
}

static void test_tasks(void)
{
    Profd__Processes processes = PROFD__PROCESSES__INIT;
    Profd__Threads threads = PROFD__THREADS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.processes = &processes;
    chunk.threads = &threads;
    processes.first_id = threads.first_id = 1;
    SET_SIGNED(processes, pid, 7);
    SET(threads, process, 0);
    assert_refused(&chunk, "a thread has no process");
    SET(processes, parent, 2);
    assert_refused(&chunk, "an entry is used before it is added");
}

static void test_strings(void)
{
    g_autofree char *text = g_strnfill(STRING_MAX_BYTES + 1, 'x');
    Profd__Strings strings = PROFD__STRINGS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.strings = &strings;
    strings.first_id = 1;
    strings.text = (ProtobufCBinaryData){3, (uint8_t *)text};
    assert_refused(&chunk, "a string has no end");
    strings.text.len = STRING_MAX_BYTES + 2;
    assert_refused(&chunk, "a string is too long");
}

static void test_names(void)
{
    Profd__Names names = PROFD__NAMES__INIT;
    Profd__Frames frames = PROFD__FRAMES__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.names = &names;
    chunk.frames = &frames;
    SET_SIGNED(names, location, 1);
    SET(frames, function, 0, 0);
    assert_refused(&chunk, "a name has a wrong number of frames");
    SET(names, frame_count, 3);
    assert_refused(&chunk, "a name has a wrong number of frames");
    SET(names, frame_count, 1);
    assert_refused(&chunk, "a frame belongs to no name");
    SET_SIGNED(frames, line, -1);
    assert_refused(&chunk, "a line is out of range");
}

static void test_samples_and_events(void)
{
    Profd__Samples samples = PROFD__SAMPLES__INIT;
    Profd__Events events = PROFD__EVENTS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.samples = &samples;
    SET_SIGNED(samples, time, 4);
    assert_refused(&chunk, "a unit is out of range");
    samples.time_unit_ns = samples.weight_unit_ns = INT64_C(1) << 62;
    assert_refused(&chunk, "a sample has no thread");
    SET(samples, thread, 2);
    assert_refused(&chunk, "a time is out of range");
    samples.time_unit_ns = samples.weight_unit_ns = 1;
    SET_SIGNED(samples, weight, -1);
    assert_refused(&chunk, "a duration is out of range");

    SET_SIGNED(samples, weight, 1);
    chunk.events = &events;
    SET(events, kind, EVENT_REGION);
    SET(events, duration_ns, INT64_MAX);
    assert_refused(&chunk, "a duration is out of range");
}

static void test_shapes(void)
{
    Profd__Steps steps = PROFD__STEPS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.steps = &steps;
    SET(steps, kind, STEP_NEW_ENTRY, EVENT_START);
    SET(steps, is_last, 0, 1);
    assert_refused(&chunk, "ids are repeated or out of range");
    steps.first_id = 1;
    SET(steps, is_last, 0);
    assert_refused(&chunk, "a shape is too long");
    SET(steps, is_last, 1, 1);
    assert_refused(&chunk, "an entry of a shape has no event");
    SET(steps, kind, EVENT_START, EVENT_START);
    assert_refused(&chunk, "a shape begins with an event");
    SET(steps, kind, STEP_NEW_ENTRY, STEP_NEW_ENTRY, EVENT_START);
    SET(steps, is_last, 0, 0, 1);
    assert_refused(&chunk, "an entry of a shape has no event");
    SET(steps, kind, [LIFE_MAX_STEPS] = EVENT_START);
    SET(steps, is_last, [LIFE_MAX_STEPS] = 1);
    assert_refused(&chunk, "a shape is too long");
}

static void test_lives(void)
{
    Profd__Steps steps = PROFD__STEPS__INIT;
    Profd__Lives lives = PROFD__LIVES__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.steps = &steps;
    chunk.lives = &lives;
    steps.first_id = 1;
    SET(steps, kind, STEP_NEW_ENTRY, EVENT_START, EVENT_EXIT);
    SET(steps, is_last, 0, 0, 1);
    SET(steps, timing, STEP_AT_ONCE, STEP_AT_ONCE, STEP_LATER);
    SET(lives, shape, 1);
    assert_refused(&chunk, "a unit is out of range");
    lives.time_unit_ns = TIME_MAX_NS;
    assert_refused(&chunk, "a step has no delay");
    lives.other_delays = (ProtobufCBinaryData){1, (uint8_t[]){UINT8_MAX}};
    assert_refused(&chunk, "a step has no delay");
    SET(lives, delay_rests, UINT64_MAX);
    assert_refused(&chunk, "a time is out of range");
    lives.other_delays.data[0] = 0;
    SET_SIGNED(lives, start, INT64_MIN);
    assert_refused(&chunk, "a time is out of range");

    lives.n_start = steps.n_timing = 0;
    lives.n_shape = TABLE_MAX_ROWS / steps.n_kind + 1;
    g_autofree uint64_t *many = lives.shape = g_new(uint64_t, lives.n_shape);
    for (size_t i = 0; i < lives.n_shape; i++)
        many[i] = 1;
    assert_refused(&chunk, "a table has too many rows");
}

static void test_far_ids_and_later_values(void)
{
    Profd__Stacks stacks = PROFD__STACKS__INIT;
    Profd__Events events = PROFD__EVENTS__INIT;
    Profd__Chunk chunk = PROFD__CHUNK__INIT;
    chunk.stacks = &stacks;
    chunk.events = &events;
    stacks.first_id = UINT32_MAX;
    SET(stacks, parent, 1);
    SET(events, kind, 99, EVENT_LOSS, EVENT_GAP);
    SET(events, cause, 0, 99, GAP_CAUSE_COUNT);

    scoped(fixture) fixture = fixture_new();
    g_autoptr(GError) error = NULL;
    g_assert_true(chunk_reader_read(fixture->reader, &chunk, fixture->received, &error));
    const struct event *read = (struct event *)fixture->received->events->data;
    g_assert_cmpuint(read[0].kind, ==, EVENT_UNKNOWN);
    g_assert_cmpuint(read[1].cause, ==, PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN);
    g_assert_cmpuint(read[2].cause, ==, GAP_UNKNOWN);

    g_assert_false(chunk_reader_read(fixture->reader, &chunk, fixture->received, &error));
    g_assert_cmpstr(error->message, ==, "damaged: ids are repeated or out of range");
}

/* The example in docs/format.md. */
static void test_documented_coding(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t thread = fixture_add_thread(fixture, "app", 0);
    const char *const stacks[] = {"main;parse;read", "main;print;read", "main;parse;read"};
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
        fixture_add_sample(fixture, thread, fixture_add_stack(fixture, "/app", stacks[i]));
    fixture_write(fixture);

    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, fixture->bytes->data, fixture->bytes->len);
    const Profd__Chunk *chunk = ((const Profd__Record *)framing_next(framing, NULL))->chunk;
    const uint64_t parent[] = {0, 1, 1, 2, 1};
    const uint64_t location[] = {1, 1, 1, 1, 6};
    const uint64_t stack[] = {5, 3, 6};
    const int64_t time[] = {0, 1, 1};
    const int64_t weight[] = {1};
    g_assert_cmpmem(chunk->stacks->parent, chunk->stacks->n_parent * 8, parent, sizeof parent);
    g_assert_cmpmem(chunk->stacks->location, chunk->stacks->n_location * 8, location,
                    sizeof location);
    g_assert_cmpmem(chunk->samples->stack, chunk->samples->n_stack * 8, stack, sizeof stack);
    g_assert_cmpmem(chunk->samples->time, chunk->samples->n_time * 8, time, sizeof time);
    g_assert_cmpmem(chunk->samples->weight, chunk->samples->n_weight * 8, weight, sizeof weight);
    g_assert_cmpuint(chunk->samples->time_unit_ns, ==, 1000);
    g_assert_true(chunk->restart);
}

/* The linker lets a test make the dictionary seem larger than it is. */
static size_t pretended_bytes;
typeof(dictionary_bytes) __real_dictionary_bytes;
typeof(dictionary_bytes) __wrap_dictionary_bytes;

size_t __wrap_dictionary_bytes(const struct dictionary *dictionary)
{
    return __real_dictionary_bytes(dictionary) + pretended_bytes;
}

static void test_memory_limit(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GError) error = NULL;
    scoped(fixture) fixture = fixture_new();
    pretended_bytes = (size_t)2047 << 20;
    for (int chunk = 0; chunk < 100 && !error; chunk++) {
        batch_clear(fixture->sent);
        fixture_add_random(fixture, random, 500);
        fixture_write(fixture);
        fixture_read(fixture, &error);
    }
    g_assert_error(error, PROFD_ERROR, ERROR_DAMAGED);
    g_assert_true(g_str_has_prefix(error->message, "too large"));
    pretended_bytes = 0;
}

static void assert_promises_kept(const struct fixture *fixture)
{
    g_free(describe_batch(fixture->dictionary, fixture->received));
    for (guint i = 0; i < fixture->received->samples->len; i++) {
        struct sample sample = g_array_index(fixture->received->samples, struct sample, i);
        g_assert_cmpuint(dictionary_thread(fixture->dictionary, sample.thread)->process, !=, 0);
        g_assert_cmpint(sample.weight_ns, >=, 0);
        g_assert_false(__builtin_add_overflow(sample.time_ns, sample.weight_ns, &sample.time_ns));
    }
}

/* Checksums do not protect the reader: the socket has none, and a forged file has a valid one. */
static void test_mutated_chunks(void)
{
    for (guint32 seed = 0; seed < 4500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = fixture_new();
        if (seed >= 3000)
            fixture_make_compact(fixture);
        for (int chunk = 0; chunk < 2; chunk++) {
            g_autoptr(GError) error = NULL;
            batch_clear(fixture->sent);
            fixture_add_random(fixture, random, fixture->is_compact ? 1 : 3);
            fixture_add_random_lives(fixture, random, fixture->is_compact ? 4 : 0);
            fixture_write(fixture);
            fixture->bytes->data[g_rand_int(random) % fixture->bytes->len] ^=
                1 << g_rand_int_range(random, 0, 8);
            check_quick_unpack(fixture->bytes->data, fixture->bytes->len);
            if (!fixture_read(fixture, &error))
                g_assert_error(error, PROFD_ERROR, ERROR_DAMAGED);
            assert_promises_kept(fixture);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/chunk-hostile/stacks", test_stacks);
    g_test_add_func("/chunk-hostile/tasks", test_tasks);
    g_test_add_func("/chunk-hostile/strings", test_strings);
    g_test_add_func("/chunk-hostile/names", test_names);
    g_test_add_func("/chunk-hostile/shapes", test_shapes);
    g_test_add_func("/chunk-hostile/lives", test_lives);
    g_test_add_func("/chunk-hostile/samples-and-events", test_samples_and_events);
    g_test_add_func("/chunk-hostile/far-ids-and-later-values", test_far_ids_and_later_values);
    g_test_add_func("/chunk-hostile/documented-coding", test_documented_coding);
    g_test_add_func("/chunk-hostile/memory-limit", test_memory_limit);
    g_test_add_func("/chunk-hostile/mutated-chunks", test_mutated_chunks);
    return g_test_run();
}
