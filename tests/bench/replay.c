/*
 * replay STATE_DIR COMMAND...: records the rings while the command runs, and then replays the
 * recording through the daemon's layers into history, several times. It prints a line for each
 * pass, with the CPU time of this process and its workers. Only the first pass reads files.
 */
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "common/clock.h"
#include "daemon/history/store.h"
#include "daemon/pipeline/pipeline.h"
#include "tests/unit/pipeline/replay/recording.h"

#define PASSES 8

struct daemon {
    sd_event *loop;
    struct store *store;
    struct pipeline_layers layers;
    struct pipeline *pipeline;
    GPtrArray *decoders; /* two for each CPU */
};

static void *or_exit(void *result, GError **error)
{
    if (!result)
        g_error("%s", (*error)->message);
    return result;
}

static struct decoder *decoder_of(struct daemon *daemon, const struct recorded *recorded)
{
    while (daemon->decoders->len <= 2 * recorded->cpu) {
        g_ptr_array_add(daemon->decoders, decoder_new(RING_BPF_SAMPLES));
        g_ptr_array_add(daemon->decoders, decoder_new(RING_SIDEBAND));
    }
    return daemon->decoders->pdata[2 * recorded->cpu + (recorded->format == RING_SIDEBAND)];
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
    while (pipeline_unresolved_since_ns(daemon->pipeline, true) != INT64_MAX) {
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
static void replay(struct daemon *daemon, const GPtrArray *recording)
{
    const struct recorded *const *records = (const void *)recording->pdata;
    process_table_scan(daemon->layers.processes, records[0]->time_ns);
    int64_t flushed_ns = records[0]->time_ns;
    for (guint i = 0; i < recording->len; i++) {
        decoder_read(decoder_of(daemon, records[i]), &records[i]->record, pipeline_handle_event,
                     daemon->pipeline);
        if (records[i]->time_ns - flushed_ns >= NS_PER_S || i + 1 == recording->len)
            flush(daemon, flushed_ns = records[i]->time_ns);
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
    if (argc < 3) {
        fputs("usage, in a PID namespace of its own: replay STATE_DIR COMMAND...\n", stderr);
        return 2;
    }
    GPtrArray *recording = recording_capture(argv + 2, NULL);
    size_t bytes = 0;
    for (guint i = 0; i < recording->len; i++)
        bytes += ((const struct recorded *)recording->pdata[i])->record.size;

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    GError *error = NULL;
    struct daemon daemon = {.decoders = g_ptr_array_new()};
    struct pipeline_layers *layers = &daemon.layers;
    sd_event_new(&daemon.loop);
    struct blocking_pool *pool = or_exit(blocking_pool_new(daemon.loop, &error), &error);
    struct store_options options = {argv[1], 3600 * NS_PER_S,        0,    0,
                                    1,       RECORDING_FREQUENCY_HZ, false};
    daemon.store = or_exit(store_open(pool, &options, &error), &error);
    layers->symbolizer = or_exit(symbolizer_new(daemon.loop, pool, &error), &error);
    layers->runtimes =
        runtimes_new(layers->symbolizer, (struct capture_control){0}, all_runtimes, true);
    layers->processes =
        process_table_new(process_source_new(pool), runtimes_module_factory(layers->runtimes),
                          RECORDING_FREQUENCY_HZ, true);
    layers->mark_clients = mark_clients_new(daemon.loop, layers->processes);
    daemon.pipeline = pipeline_new(layers);
    symbolizer_listen(layers->symbolizer,
                      (struct symbolizer_listener){.progress = on_progress, .context = &daemon});
    process_table_listen(layers->processes, on_progress, &daemon);

    for (int pass = 0; pass < PASSES; pass++) {
        double start = cpu_seconds(&daemon);
        struct sample_counts before = pipeline_counts(daemon.pipeline);
        replay(&daemon, recording);
        struct sample_counts after = pipeline_counts(daemon.pipeline);
        printf("samples %" PRIu64 " whole %" PRIu64 " bytes %zu seconds %f\n",
               after.taken - before.taken,
               (after.stored - after.incomplete) - (before.stored - before.incomplete), bytes,
               cpu_seconds(&daemon) - start);
    }
    store_free(daemon.store);
    return 0;
}
