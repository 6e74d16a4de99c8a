/* What the exports make of heavy samples, pools and merged regions. */
#include <json.h>

#include "client/output/export/export.h"
#include "client/output/export/pprof.h"
#include "tests/unit/client/profile-fixture.h"
#include "tests/unit/client/unpack-pprof.h"

static uint32_t add_pool(struct fixture *fixture, const char *name, int64_t at_s)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry pool = {.name = dictionary_add_string(dictionary, name),
                                 .pool = POOL_OF_PROCESSES};
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &pool)};
    struct sample *sample = fixture_add(fixture, "app;main", 320);
    sample->time_ns += at_s * NS_PER_S;
    sample->count = 32;
    return sample->thread = dictionary_add_thread(dictionary, &thread);
}

static struct fixture *thinned_new(void)
{
    struct fixture *fixture = fixture_new();
    fixture->profile->frequency_hz = 100;
    struct event *level = fixture_add_event(fixture, EVENT_THINNED, NULL, 0);
    level->cause = THINNED_LEVEL;
    level->value = level->duration_ns = 10 * NS_PER_S;
    add_pool(fixture, "cc1", 5);
    add_pool(fixture, "cc1", 1);
    uint32_t linker = add_pool(fixture, "ld", 3);
    struct event *merged = fixture_add_event(fixture, EVENT_REGION, "link", 3000);
    merged->thread = linker;
    merged->duration_ns = NS_PER_MS;
    merged->value = 50;
    return fixture;
}

static void check_pprof(GBytes *bytes)
{
    Pprof__Profile *profile = unpack_pprof(bytes);
    const Pprof__Sample *sample = profile->samples[0];
    g_assert_cmpint(sample->values[0], ==, 64);
    g_assert_cmpint(sample->values[0] * profile->period, ==, sample->values[1]);
    g_assert_cmpuint(sample->n_labels, ==, 2);
    g_assert_cmpstr(profile->strings[sample->labels[1]->key_string], ==, "pooled");
    g_assert_true(g_str_has_prefix(profile->strings[profile->comment_strings[0]], "thinned"));
    pprof__profile__free_unpacked(profile, NULL);
    g_bytes_unref(bytes);
}

static void test_pprof_counts_what_a_sample_stands_for(void)
{
    scoped(fixture) fixture = thinned_new();
    check_pprof(pprof_encode(fixture_view(fixture)));
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(samples, (guint[]){0, 1}, 2);
    check_pprof(pprof_encode_samples(fixture->view, samples));
}

static const char *text_at(json_object *root, const char *pointer)
{
    json_object *found = NULL;
    g_assert_cmpint(json_pointer_get(root, pointer, &found), ==, 0);
    return json_object_get_string(found);
}

static void test_firefox_has_a_track_for_each_pool(void)
{
    scoped(fixture) fixture = thinned_new();
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    export_firefox(file, fixture_view(fixture));
    fclose(file);
    json_object *root = json_tokener_parse(text);
    g_assert_cmpstr(text_at(root, "/threads/0/processName"), ==, "cc1 [pooled]");
    g_assert_cmpstr(text_at(root, "/threads/0/samples/time/0"), ==, "1000.000000");
    g_assert_cmpstr(text_at(root, "/threads/0/samples/weight/0"), ==, "320.000000");
    g_assert_true(g_str_has_prefix(text_at(root, "/threads/0/pid"), "pool "));
    g_assert_cmpstr(text_at(root, "/threads/1/pid"), !=, text_at(root, "/threads/0/pid"));
    g_assert_cmpstr(text_at(root, "/threads/1/markers/length"), ==, "0");
    g_assert_cmpstr(text_at(root, "/threads/2/markers/data/0/name"), ==, "Thinned");
    json_object_put(root);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thinned-exports/pprof", test_pprof_counts_what_a_sample_stands_for);
    g_test_add_func("/thinned-exports/firefox", test_firefox_has_a_track_for_each_pool);
    return g_test_run();
}
