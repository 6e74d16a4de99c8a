/* What a timeline calls a stretch and a peak. */
#include "client/analysis/timeline.h"
#include "tests/unit/client/profile-fixture.h"

#define BUCKETS 100
#define BUCKET_NS (100 * NS_PER_MS)

static void add_in_bucket(struct fixture *fixture, const char *stack, int bucket, int64_t weight_ms)
{
    fixture_add(fixture, stack, weight_ms)->time_ns += bucket * BUCKET_NS + BUCKET_NS / 2;
}

static void test_only_a_dominant_function_names_a_stretch(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int bucket = 0; bucket < 30; bucket++) {
        g_autofree char *stack = g_strdup_printf("app;rare%d", bucket);
        add_in_bucket(fixture, stack, bucket, 1);
        add_in_bucket(fixture, "app;steady", 60 + bucket, 100);
    }
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    const GArray *stretches = ((struct track *)timeline->tracks->pdata[0])->stretches;
    g_assert_cmpuint(stretches->len, >, 0);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        g_assert_cmpint(3 * stretch->function_ns, >, stretch->total_ns);
    }
    const struct stretch *last = &g_array_index(stretches, struct stretch, stretches->len - 1);
    g_assert_cmpstr(view_function(fixture->view, last->function)->name, ==, "steady");
}

static void check_peak(struct fixture *fixture, int first, int end)
{
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    g_assert_cmpint(timeline->peak.since_ns, ==, FIXTURE_START_NS + first * BUCKET_NS);
    g_assert_cmpint(timeline->peak.until_ns, ==, FIXTURE_START_NS + end * BUCKET_NS);
}

static void test_a_peak_is_a_whole_plateau_or_a_spike_on_it(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int bucket = 10; bucket < 90; bucket++)
        add_in_bucket(fixture, "app;work", bucket, bucket == 40 ? 50 : 90 + bucket % 7);
    check_peak(fixture, 10, 90);
    add_in_bucket(fixture, "other;burst", 60, 100);
    add_in_bucket(fixture, "other;burst", 61, 100);
    check_peak(fixture, 60, 62);
}

static void add_as_thread(struct fixture *fixture, const char *name, int64_t at_ms)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct sample *sample = fixture_add(fixture, "app;work", 1);
    struct thread_entry thread = *dictionary_thread(dictionary, sample->thread);
    thread.name = dictionary_add_string(dictionary, name);
    sample->thread = dictionary_add_thread(dictionary, &thread);
    sample->time_ns += at_ms * NS_PER_MS;
}

static void test_a_thread_has_its_latest_name(void)
{
    scoped(fixture) fixture = fixture_new();
    add_as_thread(fixture, "middle", 20);
    add_as_thread(fixture, "last", 30);
    add_as_thread(fixture, "first", 10);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_THREAD, BUCKETS);
    g_assert_cmpuint(timeline->tracks->len, ==, 1);
    g_assert_cmpstr(((struct track *)timeline->tracks->pdata[0])->name, ==, "last");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timeline/dominant", test_only_a_dominant_function_names_a_stretch);
    g_test_add_func("/timeline/peak", test_a_peak_is_a_whole_plateau_or_a_spike_on_it);
    g_test_add_func("/timeline/thread-name", test_a_thread_has_its_latest_name);
    return g_test_run();
}
