#include "tests/unit/pipeline/replay/fixture.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/os/procfs/process.h"
#include "tests/unit/pipeline/replay/fake-clock.h"
#include "tests/unit/pipeline/replay/recording.h"

#define FREQUENCY_HZ 99
#define POLL_INTERVAL_US 1000

/* The linker puts this in place of procfs_list_processes(), so that the machine's processes stay
 * unknown. */
typeof(procfs_list_processes) __wrap_procfs_list_processes;
GArray *__wrap_procfs_list_processes(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static const struct runtime *const *runtimes = all_runtimes;

void fixture_use_runtimes(const struct runtime *const *list)
{
    runtimes = list;
}

static void on_batch(void *context, const struct batch_update *update)
{
    struct fixture *fixture = context;
    scoped(batch) waits = batch_new();
    batch_append_kinds(waits, update->batch, SAMPLES_OF_SWEPT_WAITS | SAMPLES_OF_TRACED_WAITS);
    g_array_set_size(waits->events, 0);
    answer_append_batch(fixture->waits, update->dictionary, waits, fixture->origin_ns);
}

static void start_daemon(struct fixture *fixture)
{
    GError *error = NULL;
    g_assert_cmpint(sd_event_new(&fixture->loop), >=, 0);
    fixture->pool = blocking_pool_new(fixture->loop, NULL);
    g_autofree char *history = g_build_filename(fixture->directory, "history", NULL);
    struct store_options store_options = {
        .directory = history,
        .retention_ns = 86400 * NS_PER_S,
        .max_bytes = 64u << 20,
        .cpu_count = 2,
        .frequency_hz = FREQUENCY_HZ,
    };
    fixture->store = store_open(fixture->pool, &store_options, &error);
    store_note_waits(fixture->store);
    g_assert_no_error(error);
    fixture->layers =
        layers_new(fixture->loop, fixture->pool, fixture->store,
                   &(struct layers_options){FREQUENCY_HZ, false, runtimes, false}, &error);
    g_assert_no_error(error);
    fixture->recorder = fixture->layers->recorder;
    static const struct subscriber subscriber = {.on_batch = on_batch};
    recorder_subscribe(fixture->recorder, &subscriber, fixture);
}

static void stop_daemon(struct fixture *fixture)
{
    layers_free(fixture->layers);
    store_free(fixture->store);
    blocking_pool_free(fixture->pool);
    sd_event_unref(fixture->loop);
}

static void set_up(struct fixture *fixture, const void *)
{
    fixture->directory = g_dir_make_tmp("profd-replay-XXXXXX", NULL);
    fixture->program_path = g_build_filename(fixture->directory, "program", NULL);
    g_autofree char *program = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_BUILT, "program", NULL), &program,
                                      &size, NULL));
    g_assert_true(g_file_set_contents(fixture->program_path, program, (gssize)size, NULL));
    fixture->recording =
        recording_load(g_test_get_filename(G_TEST_DIST, "replay", "program.rings", NULL));

    fixture->waits = g_string_new(NULL);
    fake_clock_start();
    fixture->origin_ns = clock_boot_ns();
    start_daemon(fixture);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void tear_down(struct fixture *fixture, const void *)
{
    stop_daemon(fixture);
    g_assert_no_errno(nftw(fixture->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
    g_ptr_array_unref(fixture->recording);
    g_string_free(fixture->waits, TRUE);
    g_free(fixture->program_path);
    g_free(fixture->directory);
}

void fixture_init(int *argc, char ***argv)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    g_test_init(argc, argv, NULL);
}

void fixture_add_test(const char *path, fixture_test *test)
{
    g_test_add(path, struct fixture, NULL, set_up, test, tear_down);
}

void fixture_start_playing(struct fixture *fixture)
{
    fake_sampler_play(fixture->recording, fixture->program_path);
}

void fixture_advance(struct fixture *fixture, int64_t duration_ns)
{
    fake_clock_advance(duration_ns);
    recorder_read_rings(fixture->recorder);
}

void fixture_play(struct fixture *fixture)
{
    fixture_start_playing(fixture);
    fixture_advance(fixture, NS_PER_S);
}

void fixture_run_seconds(struct fixture *fixture, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        fake_clock_advance(NS_PER_S);
        /* Twice: the first round may have been of a source that was ready before the jump. */
        for (int round = 0; round < 2; round++)
            while (sd_event_run(fixture->loop, 0) > 0) {
            }
    }
}

void fixture_flush(struct fixture *fixture)
{
    recorder_read_rings(fixture->recorder);
    recorder_flush(fixture->recorder);
}

void fixture_finish(struct fixture *fixture)
{
    while (!recorder_resolve_until(fixture->recorder, recorder_read_rings(fixture->recorder), true))
        g_assert_cmpint(sd_event_run(fixture->loop, POLL_INTERVAL_US), >=, 0);
    fixture_flush(fixture);
}

struct sample_counts fixture_counts(const struct fixture *fixture)
{
    return recorder_state(fixture->recorder).counts;
}

struct answer *fixture_answer(struct fixture *fixture)
{
    struct answer *answer = answer_read(fixture->store, fixture->origin_ns, fixture->origin_ns);
    struct sample_counts counts = fixture_counts(fixture);
    uint64_t lost = 0;
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        lost += loss_cause_counts_samples(cause) ? counts.losses[cause] : 0;
    g_assert_cmpuint(counts.taken, ==, counts.stored + counts.pending + lost);
    g_assert_cmpuint(answer->samples, ==, counts.stored);
    g_assert_cmpuint(answer->lost_samples, ==, lost);
    return answer;
}
