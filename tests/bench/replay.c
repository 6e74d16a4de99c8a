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
#include "daemon/capture/kernel-support.h"
#include "daemon/history/store.h"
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

struct pipeline {
    sd_event *loop;
    struct blocking_pool *pool;
    struct store *store;
    struct symbolizer *symbolizer;
    struct process_table *processes;
    struct interner *interner;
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
        ring_pass(source->ring, record);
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
    struct pipeline *pipeline = context;
    interner_take_names(pipeline->interner);
    if (!pipeline->pipeline)
        return;
    process_table_apply_reads(pipeline->processes);
    pipeline_resume(pipeline->pipeline);
}

static void flush(struct pipeline *pipeline, int64_t until_ns)
{
    while (MIN(pipeline_waiting_since_ns(pipeline->pipeline),
               interner_unnamed_since_ns(pipeline->interner)) != INT64_MAX) {
        symbolizer_hurry(pipeline->symbolizer);
        sd_event_run(pipeline->loop, 10000);
    }
    while (sd_event_run(pipeline->loop, 0) > 0) {
    }
    store_append(pipeline->store, interner_dictionary(pipeline->interner),
                 pipeline_take(pipeline->pipeline, until_ns), until_ns);
}

/* Processes, the dictionary and the segment are new in each pass. */
static struct sample_counts replay(struct pipeline *pipeline, const struct capture *capture)
{
    scoped(process_table) processes = process_table_new(
        pipeline->pool, symbolizer_module_factory(pipeline->symbolizer), FREQUENCY_HZ, true);
    pipeline->processes = processes;
    process_table_listen(processes, on_progress, pipeline);
    struct lifecycle_events *lifecycle = lifecycle_events_new(pipeline->interner, processes);
    pipeline->pipeline =
        pipeline_new(pipeline->symbolizer, processes, pipeline->interner, lifecycle);
    const struct saved_record *records = (const void *)capture->records->data;
    process_table_scan(processes, records[0].time_ns);

    int64_t flushed_ns = records[0].time_ns;
    for (guint i = 0; i < capture->records->len; i++) {
        decoder_read(records[i].decoder, (const void *)(capture->bytes->data + records[i].offset),
                     pipeline_handle_event, pipeline->pipeline);
        if (records[i].time_ns - flushed_ns >= NS_PER_S || i + 1 == capture->records->len)
            flush(pipeline, flushed_ns = records[i].time_ns);
    }
    store_end_segment(pipeline->store, interner_dictionary(pipeline->interner));
    struct sample_counts counts = pipeline_counts(pipeline->pipeline);
    g_clear_pointer(&pipeline->pipeline, pipeline_free);
    lifecycle_events_free(lifecycle);
    interner_restart(pipeline->interner);
    return counts;
}

static double cpu_seconds(const struct pipeline *pipeline)
{
    return (double)clock() / CLOCKS_PER_SEC +
           (double)symbolizer_usage(pipeline->symbolizer).workers_cpu_ns / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 3 || !kernel_nested_namespace()) {
        fputs("usage, in a PID namespace of its own: replay STATE_DIR COMMAND...\n", stderr);
        return 2;
    }
    struct capture capture = capture_command(argv + 2);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    GError *error = NULL;
    struct pipeline pipeline = {.interner = interner_new()};
    sd_event_new(&pipeline.loop);
    struct store_options options = {argv[1], 3600 * NS_PER_S, 0, 1, FREQUENCY_HZ};
    pipeline.store = or_exit(store_open(&options, &error), &error);
    pipeline.pool = or_exit(blocking_pool_new(pipeline.loop, &error), &error);
    pipeline.symbolizer =
        or_exit(symbolizer_new(pipeline.loop, pipeline.pool,
                               (struct symbolizer_listener){on_progress, NULL, &pipeline}, &error),
                &error);
    for (int pass = 0; pass < PASSES; pass++) {
        double start = cpu_seconds(&pipeline);
        struct sample_counts counts = replay(&pipeline, &capture);
        printf("samples %" PRIu64 " whole %" PRIu64 " bytes %u seconds %f\n", counts.taken,
               counts.stored - counts.incomplete, capture.bytes->len,
               cpu_seconds(&pipeline) - start);
    }
    symbolizer_free(pipeline.symbolizer);
    store_free(pipeline.store);
    blocking_pool_free(pipeline.pool);
    return 0;
}
