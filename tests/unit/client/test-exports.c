/* What exports make of things that a test cannot have the kernel do on demand. */
#include <json.h>

#include "client/output/export/export.h"
#include "client/output/export/pprof.h"
#include "tests/unit/client/profile-fixture.h"
#include "tests/unit/client/unpack-pprof.h"

static void add_process(struct fixture *fixture, int64_t start_s, const char *cgroup)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry process = {
        .pid = 7,
        .start_ns = FIXTURE_START_NS + start_s * NS_PER_S,
        .name = dictionary_add_string(dictionary, "app"),
        .cgroup = dictionary_add_string(dictionary, cgroup),
    };
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &process),
                                  .tid = 7};
    struct sample *sample = fixture_add(fixture, "app;main", start_s);
    sample->thread = dictionary_add_thread(dictionary, &thread);
    sample->time_ns = process.start_ns;
}

static const char *unit_of(const Pprof__Profile *profile, size_t index)
{
    const Pprof__Sample *sample = profile->samples[index];
    for (size_t i = 0; i < sample->n_labels; i++)
        if (g_str_equal(profile->strings[sample->labels[i]->key_string], "unit"))
            return profile->strings[sample->labels[i]->text_string];
    return NULL;
}

static void test_units(void)
{
    scoped(fixture) fixture = fixture_new();
    add_process(fixture, 1, "/system.slice/nginx.service/workers");
    add_process(fixture, 2, "/user.slice/user@1000.service/app.slice/editor.scope");
    add_process(fixture, 3, "/");
    g_autoptr(GBytes) bytes = pprof_encode(fixture_view(fixture));
    Pprof__Profile *profile = unpack_pprof(bytes);
    g_assert_cmpuint(profile->n_samples, ==, 3);
    g_assert_cmpstr(unit_of(profile, 0), ==, "nginx.service");
    g_assert_cmpstr(unit_of(profile, 1), ==, "editor.scope");
    g_assert_null(unit_of(profile, 2));
    pprof__profile__free_unpacked(profile, NULL);
}

static json_object *parse_firefox(struct fixture *fixture)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    export_firefox(file, fixture_view(fixture));
    fclose(file);
    return json_tokener_parse(text);
}

static const char *text_at(json_object *root, const char *pointer)
{
    json_object *found = NULL;
    g_assert_cmpint(json_pointer_get(root, pointer, &found), ==, 0);
    return json_object_get_string(found);
}

static void test_reused_ids(void)
{
    scoped(fixture) fixture = fixture_new();
    add_process(fixture, 1, "/");
    add_process(fixture, 5, "/");
    json_object *root = parse_firefox(fixture);
    g_assert_cmpstr(text_at(root, "/threads/0/pid"), ==, "7");
    g_assert_cmpstr(text_at(root, "/threads/0/tid"), ==, "7");
    g_assert_cmpstr(text_at(root, "/threads/1/pid"), ==, "7.1");
    g_assert_cmpstr(text_at(root, "/threads/1/tid"), ==, "7.1");
    json_object_put(root);
}

static void test_pause(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main", 10)->time_ns += NS_PER_S;
    fixture_add(fixture, "app;main", 10);
    json_object *root = parse_firefox(fixture);
    g_assert_cmpstr(text_at(root, "/threads/0/samples/stack"), ==, "[ 1, null, null, 1 ]");
    g_assert_cmpstr(text_at(root, "/threads/0/samples/time"), ==,
                    "[ 0.000000, 10.000000, 990.000000, 1000.000000 ]");
    json_object_put(root);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/exports/pprof/units", test_units);
    g_test_add_func("/exports/firefox/reused-ids", test_reused_ids);
    g_test_add_func("/exports/firefox/pause", test_pause);
    return g_test_run();
}
