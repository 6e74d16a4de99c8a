/* The compact form of chunks, which the daemon's own files have. */
#include "common/stream/life-list.h"
#include "common/stream/stream-file.h"
#include "tests/unit/common/stream-fixture.h"

static const char *const libraries[] = {"/usr/bin/ls", "/lib/ld.so", "/lib/libz.so",
                                        "/lib/libc.so"};

static struct fixture *compact_fixture_new(void)
{
    struct fixture *fixture = fixture_new();
    fixture_make_compact(fixture);
    return fixture;
}

static void add_event(struct fixture *fixture, uint32_t process, enum event_kind kind,
                      int64_t time_ns, const char *path)
{
    struct event event = {
        .time_ns = time_ns,
        .kind = kind,
        .process = process,
        .name = dictionary_add_string(fixture->sent_dictionary, path),
    };
    g_array_append_val(fixture->sent->events, event);
}

/* A shell's child runs `ls`, which loads a library every `load_ns`. Returns its entry as `ls`. */
static uint32_t add_ls(struct fixture *fixture, uint32_t pid, int64_t time_ns, int64_t load_ns)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct process_entry entry = {.start_ns = time_ns, .since_ns = time_ns, .pid = pid};
    entry.name = dictionary_add_string(dictionary, "sh");
    add_event(fixture, dictionary_add_process(dictionary, &entry), EVENT_START, time_ns, NULL);

    entry.name = dictionary_add_string(dictionary, "ls");
    entry.since_ns = time_ns += 400 * NS_PER_US;
    uint32_t ls = dictionary_add_process(dictionary, &entry);
    add_event(fixture, ls, EVENT_EXEC, time_ns, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        add_event(fixture, ls, EVENT_LOAD, time_ns += load_ns, libraries[i]);
    add_event(fixture, ls, EVENT_EXIT, time_ns + 3 * NS_PER_MS, NULL);
    return ls;
}

static const struct event *received_event(const struct fixture *fixture, guint index)
{
    g_assert_cmpuint(index, <, fixture->received->events->len);
    return &g_array_index(fixture->received->events, struct event, index);
}

static void assert_reads(struct fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    fixture_read(fixture, &error);
    g_assert_no_error(error);
}

static void test_random_round_trips(void)
{
    for (guint32 seed = 0; seed < 150; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = compact_fixture_new();
        for (int chunk = 0; chunk < 5; chunk++) {
            if (!g_rand_int_range(random, 0, 5))
                fixture_make_compact(fixture);
            fixture_add_random_lives(fixture, random, g_rand_int_range(random, 0, 12));
            fixture_add_random(fixture, random, g_rand_int_range(random, 0, 8));
            fixture_round_trip(fixture);
        }
    }
}

static void test_brief_processes_take_few_bytes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    scoped(fixture) fixture = compact_fixture_new();
    const uint32_t count = 1000;
    for (uint32_t pid = 1; pid <= count; pid++)
        add_ls(fixture, pid, pid * NS_PER_MS + g_rand_int_range(random, 0, NS_PER_MS),
               g_rand_int_range(random, 20 * NS_PER_US, 200 * NS_PER_US));
    fixture_round_trip(fixture);

    scoped(file_packer) packer = file_packer_new(1);
    g_autoptr(GByteArray) file = g_byte_array_new();
    file_packer_pack(packer, fixture->bytes, file);
    g_assert_cmpuint(file->len, <, 5 * count);
}

static void test_close_loads_keep_their_order(void)
{
    scoped(fixture) fixture = compact_fixture_new();
    add_ls(fixture, 7, NS_PER_S, 10);
    fixture_round_trip(fixture);
    for (guint i = 0; i < G_N_ELEMENTS(libraries); i++) {
        const struct event *load = received_event(fixture, 2 + i);
        g_assert_cmpstr(dictionary_string(fixture->dictionary, load->name), ==, libraries[i]);
        g_assert_cmpint(load->time_ns, >, received_event(fixture, 1 + i)->time_ns);
    }
}

/* Thinning reads the compact form, and writes it again. */
static void test_second_trip_changes_nothing(void)
{
    scoped(fixture) first = compact_fixture_new();
    add_ls(first, 7, NS_PER_S, 10);
    add_ls(first, 8, 2 * NS_PER_S, 25 * NS_PER_US);
    fixture_round_trip(first);

    scoped(fixture) second = compact_fixture_new();
    chunk_writer_write(second->writer, first->dictionary, first->received, second->bytes);
    assert_reads(second);
    g_autofree char *once = describe_batch(first->dictionary, first->received);
    g_autofree char *twice = describe_batch(second->dictionary, second->received);
    g_assert_cmpstr(twice, ==, once);
}

static void add_sampled_ls(struct fixture *fixture)
{
    struct thread_entry thread = {.process = add_ls(fixture, 7, NS_PER_S + 1, 10), .tid = 7};
    thread.name = dictionary_add_string(fixture->sent_dictionary, "ls");
    fixture_add_sample(fixture, dictionary_add_thread(fixture->sent_dictionary, &thread),
                       fixture_add_stack(fixture, "/usr/bin/ls", "main;list"));
}

static void test_samples_and_lives_share_entries(void)
{
    scoped(fixture) fixture = compact_fixture_new();
    add_sampled_ls(fixture);
    fixture_round_trip(fixture);
    uint32_t thread = g_array_index(fixture->received->samples, struct sample, 0).thread;
    g_assert_cmpuint(dictionary_thread(fixture->dictionary, thread)->process, ==,
                     received_event(fixture, 1)->process);
    g_assert_cmpuint(dictionary_count(fixture->dictionary, ENTRY_PROCESS), ==, 2);
}

static void test_reader_without_lives_gets_all_else(void)
{
    scoped(fixture) fixture = compact_fixture_new();
    add_sampled_ls(fixture);
    add_event(fixture, add_ls(fixture, 8, NS_PER_S, 10), EVENT_MARK, 12345, "ready");
    fixture_write(fixture);

    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, fixture->bytes->data, fixture->bytes->len);
    Profd__Chunk chunk = *((const Profd__Record *)framing_next(framing, NULL))->chunk;
    chunk.steps = NULL;
    chunk.lives = NULL;
    g_assert_true(chunk_reader_read(fixture->reader, &chunk, fixture->received, NULL));
    fixture_assert_sample(fixture, 0, "ls/ls;main;list");
    g_assert_cmpuint(fixture->received->events->len, ==, 1);
    const struct event *mark = received_event(fixture, 0);
    g_assert_cmpint(mark->time_ns, ==, 12345);
    g_assert_cmpuint(dictionary_process(fixture->dictionary, mark->process)->pid, ==, 8);
}

static void test_plain_writer_uses_no_lives(void)
{
    scoped(fixture) fixture = fixture_new();
    add_sampled_ls(fixture);
    fixture_round_trip(fixture);
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, fixture->bytes->data, fixture->bytes->len);
    const Profd__Chunk *chunk = ((const Profd__Record *)framing_next(framing, NULL))->chunk;
    g_assert_true(!chunk->steps && !chunk->lives);
}

static void test_missing_shape_invents_nothing(void)
{
    scoped(fixture) fixture = compact_fixture_new();
    add_ls(fixture, 7, NS_PER_S, 10);
    fixture_write(fixture);
    batch_clear(fixture->sent);

    uint32_t ls = add_ls(fixture, 8, 2 * NS_PER_S, 10);
    add_ls(fixture, 9, 3 * NS_PER_S, 10);
    add_event(fixture, ls, EVENT_CONNECT, 2 * NS_PER_S + NS_PER_MS, NULL);
    fixture_write(fixture);
    assert_reads(fixture);
    g_assert_cmpuint(fixture->received->events->len, ==, 4 + G_N_ELEMENTS(libraries));
    for (guint i = 0; i < fixture->received->events->len; i++)
        g_assert_cmpuint(
            dictionary_process(fixture->dictionary, received_event(fixture, i)->process)->pid, ==,
            8);
}

static void test_more_steps_than_a_chunk_holds(void)
{
    scoped(fixture) fixture = compact_fixture_new();
    uint32_t ls = add_ls(fixture, 7, NS_PER_S, 10);
    while (fixture->sent->events->len <= TABLE_MAX_ROWS)
        add_event(fixture, ls, EVENT_CONNECT, 2 * NS_PER_S, NULL);
    fixture_write(fixture);
    assert_reads(fixture);
    g_assert_cmpuint(fixture->received->events->len, ==, TABLE_MAX_ROWS + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/compact/random-round-trips", test_random_round_trips);
    g_test_add_func("/compact/brief-processes-take-few-bytes", test_brief_processes_take_few_bytes);
    g_test_add_func("/compact/close-loads-keep-their-order", test_close_loads_keep_their_order);
    g_test_add_func("/compact/second-trip-changes-nothing", test_second_trip_changes_nothing);
    g_test_add_func("/compact/samples-and-lives-share-entries",
                    test_samples_and_lives_share_entries);
    g_test_add_func("/compact/reader-without-lives-gets-all-else",
                    test_reader_without_lives_gets_all_else);
    g_test_add_func("/compact/plain-writer-uses-no-lives", test_plain_writer_uses_no_lives);
    g_test_add_func("/compact/missing-shape-invents-nothing", test_missing_shape_invents_nothing);
    g_test_add_func("/compact/more-steps-than-a-chunk-holds", test_more_steps_than_a_chunk_holds);
    return g_test_run();
}
