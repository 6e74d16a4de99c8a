/*
 * replay STATE_DIR COMMAND...: keeps what the rings hold while the command runs, and then takes it
 * through the daemon's own layers into history, several times over. Prints a line for each pass,
 * with the CPU time of this process and its workers. Only the first pass has files to read.
 */
#include <bpf/libbpf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#include "common/clock.h"
#include "daemon/capture/cpu-events.h"
#include "daemon/history/store.h"
#include "daemon/os/procfs/system.h"
#include "daemon/pipeline/pipeline.h"

#define FREQUENCY_HZ 999
#define RING_BYTES (16u << 20)
#define PASSES 8

struct saved_record {
    int64_t time_ns;
    size_t offset; /* in `bytes` */
    struct decoder *decoder;
};

struct capture {
    GByteArray *bytes;
    GArray *records;
};

struct daemon {
    sd_event *loop;
    struct store *store;
    struct pipeline_layers layers;
    struct pipeline *pipeline;
};

static void *or_exit(void *result, GError **error)
{
    if (!result)
        g_error("%s", (*error)->message);
    return result;
}

static void save_ring(struct capture *capture, struct event_ring *source)
{
    ring_refresh(source->ring);
    for (const struct perf_event_header *record; (record = ring_peek(source->ring));) {
        struct saved_record saved = {decoder_time(source->decoder, record), capture->bytes->len,
                                     source->decoder};
        g_array_append_val(capture->records, saved);
        g_byte_array_append(capture->bytes, (const void *)record, record->size);
        ring_advance(source->ring, record);
        ring_release(source->ring);
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct saved_record *a = left;
    const struct saved_record *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* The events stay open, for the sake of their decoders. */
static struct capture capture_command(char **command)
{
    GError *error = NULL;
    struct capture capture = {g_byte_array_new(),
                              g_array_new(FALSE, FALSE, sizeof(struct saved_record))};
    struct capture_program *program = or_exit(capture_program_load(&error), &error);
    capture_program_set_clock(program, FREQUENCY_HZ, FREQUENCY_HZ);
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_ONLN);
    g_autofree struct cpu_events **cpus = g_new(struct cpu_events *, cpu_count);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        cpus[cpu] = or_exit(cpu_events_open(cpu, program, RING_BYTES, &error), &error);
        cpu_events_set_period(cpus[cpu], NS_PER_S / FREQUENCY_HZ);
    }
    capture_program_set_rates(program, &(struct process_rate){getpid(), 1, false, false, false}, 1);

    GPid child = 0;
    if (!g_spawn_async(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                       NULL, &child, &error))
        g_error("%s", error->message);
    while (!waitpid(child, NULL, WNOHANG)) {
        g_usleep(50000);
        for (int cpu = 0; cpu < cpu_count; cpu++) {
            save_ring(&capture, &cpus[cpu]->sideband);
            save_ring(&capture, &cpus[cpu]->samples);
        }
    }
    for (int cpu = 0; cpu < cpu_count; cpu++)
        cpu_events_set_period(cpus[cpu], 0);
    g_array_sort(capture.records, compare_times);
    return capture;
}

static void on_progress(void *context)
{
    struct daemon *daemon = context;
    interner_take_names(pipeline_interner(daemon->pipeline));
    process_table_apply_reads(daemon->layers.processes);
    pipeline_resume(daemon->pipeline);
}

static void flush(struct daemon *daemon, int64_t until_ns)
{
    while (pipeline_unresolved_since_ns(daemon->pipeline) != INT64_MAX) {
        symbolizer_hurry(daemon->layers.symbolizer);
        runtimes_symbolize(daemon->layers.runtimes, true);
        sd_event_run(daemon->loop, 10000);
    }
    while (sd_event_run(daemon->loop, 0) > 0) {
    }
    struct batch_update update = pipeline_finish_batch(daemon->pipeline, until_ns);
    store_append(daemon->store, update.dictionary, update.batch, until_ns);
}

/* Each pass forks the command's processes again, and fills a segment of its own. */
static void replay(struct daemon *daemon, const struct capture *capture)
{
    const struct saved_record *records = (const void *)capture->records->data;
    process_table_scan(daemon->layers.processes, records[0].time_ns);
    int64_t flushed_ns = records[0].time_ns;
    for (guint i = 0; i < capture->records->len; i++) {
        decoder_read(records[i].decoder, (const void *)(capture->bytes->data + records[i].offset),
                     pipeline_handle_event, daemon->pipeline);
        if (records[i].time_ns - flushed_ns >= NS_PER_S || i + 1 == capture->records->len)
            flush(daemon, flushed_ns = records[i].time_ns);
    }
    store_end_segment(daemon->store, interner_dictionary(pipeline_interner(daemon->pipeline)));
    pipeline_start_dictionary(daemon->pipeline);
}

static double cpu_seconds(const struct daemon *daemon)
{
    return (double)clock() / CLOCKS_PER_SEC +
           (double)symbolizer_usage(daemon->layers.symbolizer).workers_cpu_ns / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 3 || !procfs_own_pid_namespace()) {
        fputs("usage, in a PID namespace of its own: replay STATE_DIR COMMAND...\n", stderr);
        return 2;
    }
    struct capture capture = capture_command(argv + 2);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    GError *error = NULL;
    struct daemon daemon = {0};
    struct pipeline_layers *layers = &daemon.layers;
    sd_event_new(&daemon.loop);
    struct blocking_pool *pool = or_exit(blocking_pool_new(daemon.loop, &error), &error);
    struct store_options options = {argv[1], 3600 * NS_PER_S, 0, 1, FREQUENCY_HZ};
    daemon.store = or_exit(store_open(pool, &options, &error), &error);
    layers->symbolizer = or_exit(symbolizer_new(daemon.loop, pool, &error), &error);
    layers->runtimes = runtimes_new(layers->symbolizer, all_runtimes);
    layers->processes = process_table_new(
        process_source_new(pool), runtimes_module_factory(layers->runtimes), FREQUENCY_HZ, true);
    layers->mark_clients = mark_clients_new(daemon.loop, layers->processes);
    daemon.pipeline = pipeline_new(layers);
    symbolizer_listen(layers->symbolizer, (struct symbolizer_listener){on_progress, NULL, &daemon});
    process_table_listen(layers->processes, on_progress, &daemon);

    for (int pass = 0; pass < PASSES; pass++) {
        double start = cpu_seconds(&daemon);
        struct sample_counts before = pipeline_counts(daemon.pipeline);
        replay(&daemon, &capture);
        struct sample_counts after = pipeline_counts(daemon.pipeline);
        printf("samples %" PRIu64 " whole %" PRIu64 " bytes %u seconds %f\n",
               after.taken - before.taken,
               (after.stored - after.incomplete) - (before.stored - before.incomplete),
               capture.bytes->len, cpu_seconds(&daemon) - start);
    }
    store_free(daemon.store);
    return 0;
}
